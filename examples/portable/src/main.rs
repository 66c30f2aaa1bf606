//! Gives each library a task whose answer is known, and fails if one is wrong.

fn main() {
    #[cfg(feature = "uv")]
    check("uv", uv::address(), [192, 0, 2, 7]);
    #[cfg(feature = "yaml")]
    check(
        "yaml",
        yaml::scalars(b"a: [b, c]\n"),
        ["a", "b", "c"].map(String::from).to_vec(),
    );
    #[cfg(feature = "serd")]
    check("serd", serd::number(), 2.5);
    #[cfg(feature = "xxhash")]
    check("xxhash", xxhash::hash(b"abc"), 0x44bc_2cf5_ad77_0999);
    #[cfg(feature = "snappy")]
    check(
        "snappy",
        snappy::uncompress(b"\x08\x04ab\x09\x02"),
        b"abababab".to_vec(),
    );
}

fn check<T: PartialEq + std::fmt::Debug>(library: &str, answer: T, expected: T) {
    assert_eq!(answer, expected, "{library}");
    println!("{library} is right");
}

#[cfg(feature = "uv")]
mod uv {
    use std::ffi::{c_char, c_int, c_void};

    unsafe extern "C" {
        safe fn uv_default_loop() -> *mut c_void;
        fn uv_run(event_loop: *mut c_void, mode: c_int) -> c_int;
        fn uv_inet_pton(family: c_int, text: *const c_char, address: *mut [u8; 4]) -> c_int;
    }

    pub fn address() -> [u8; 4] {
        const AF_INET: c_int = 2;
        let mut address = [0; 4];
        // SAFETY: the loop is libuv's own, and an IPv4 address has four bytes.
        unsafe {
            assert_eq!(uv_run(uv_default_loop(), 0), 0);
            uv_inet_pton(AF_INET, c"192.0.2.7".as_ptr(), &mut address);
        }
        address
    }
}

#[cfg(feature = "yaml")]
mod yaml {
    #[allow(
        dead_code,
        non_camel_case_types,
        clippy::all,
        clippy::undocumented_unsafe_blocks
    )]
    mod sys {
        include!(concat!(env!("OUT_DIR"), "/yaml.rs"));
    }

    pub fn scalars(text: &[u8]) -> Vec<String> {
        let (mut parser, mut token, mut found) = (
            sys::yaml_parser_t::default(),
            sys::yaml_token_t::default(),
            Vec::new(),
        );
        // SAFETY: the parser does not move or outlive the text, and a token's data is read by its
        // type.
        unsafe {
            sys::yaml_parser_initialize(&mut parser);
            sys::yaml_parser_set_input_string(&mut parser, text.as_ptr(), text.len());
            while sys::yaml_parser_scan(&mut parser, &mut token) == 1
                && token.type_ != sys::YAML_STREAM_END_TOKEN
            {
                if token.type_ == sys::YAML_SCALAR_TOKEN {
                    let bytes = std::slice::from_raw_parts(
                        token.data.scalar.value,
                        token.data.scalar.length,
                    );
                    found.push(String::from_utf8_lossy(bytes).into_owned());
                }
                sys::yaml_token_delete(&mut token);
            }
            sys::yaml_parser_delete(&mut parser);
        }
        found
    }
}

#[cfg(feature = "serd")]
mod serd {
    use std::ffi::c_char;

    unsafe extern "C" {
        fn serd_strtod(text: *const c_char, end: *mut *mut c_char) -> f64;
    }

    pub fn number() -> f64 {
        // SAFETY: the text ends in a NUL, and `end` may be null.
        unsafe { serd_strtod(c"2.5".as_ptr(), std::ptr::null_mut()) }
    }
}

#[cfg(feature = "xxhash")]
mod xxhash {
    unsafe extern "C" {
        fn XXH64(input: *const u8, length: usize, seed: u64) -> u64;
    }

    pub fn hash(bytes: &[u8]) -> u64 {
        // SAFETY: the pointer and the length are those of one slice.
        unsafe { XXH64(bytes.as_ptr(), bytes.len(), 0) }
    }
}

#[cfg(feature = "snappy")]
mod snappy {
    unsafe extern "C" {
        fn snappy_uncompress(
            input: *const u8,
            length: usize,
            output: *mut u8,
            capacity: *mut usize,
        ) -> u32;
    }

    pub fn uncompress(bytes: &[u8]) -> Vec<u8> {
        let (mut output, mut length) = ([0; 64], 64);
        // SAFETY: each pointer comes with the length of its buffer.
        unsafe {
            snappy_uncompress(
                bytes.as_ptr(),
                bytes.len(),
                output.as_mut_ptr(),
                &mut length,
            )
        };
        output[..length].to_vec()
    }
}
