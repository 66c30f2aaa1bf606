//! rocSHMEM's host API as one table, from which the shim and the Rust declarations both come.

/// C++'s name for each type, and Rust's.
#[rustfmt::skip]
const TYPES: &[(&str, &str, &str)] = &[
    ("float", "float", "f32"), ("double", "double", "f64"), ("char", "char", "c_char"), ("schar", "signed char", "c_schar"),
    ("short", "short", "c_short"), ("int", "int", "c_int"), ("long", "long", "c_long"), ("longlong", "long long", "c_longlong"),
    ("uchar", "unsigned char", "c_uchar"), ("ushort", "unsigned short", "c_ushort"), ("uint", "unsigned int", "c_uint"),
    ("ulong", "unsigned long", "c_ulong"), ("ulonglong", "unsigned long long", "c_ulonglong"), ("int32", "int32_t", "i32"),
    ("int64", "int64_t", "i64"), ("uint32", "uint32_t", "u32"), ("uint64", "uint64_t", "u64"), ("size", "size_t", "usize"),
    ("ptrdiff", "ptrdiff_t", "isize"), ("void", "void", "c_void"), ("status", "int", "c_int"), ("stream", "hipStream_t", "hipStream_t"),
    ("ctx", "rocshmem_ctx_t", "rocshmem_ctx_t"), ("team", "rocshmem_team_t", "rocshmem_team_t"),
    ("config", "rocshmem_team_config_t", "rocshmem_team_config_t"), ("uid", "rocshmem_uniqueid_t", "rocshmem_uniqueid_t"),
    ("attr", "rocshmem_init_attr_t", "rocshmem_init_attr_t"), ("module", "hipModule_t", "hipModule_t"),
];

const UNTYPED: &str = "void";
const RMA: &str =
    "float double char schar short int long longlong uchar ushort uint ulong ulonglong";
const STANDARD: &str =
    "int long longlong uint ulong ulonglong int32 int64 uint32 uint64 size ptrdiff";
const EXTENDED: &str =
    "int long longlong uint ulong ulonglong int32 int64 uint32 uint64 size ptrdiff float double";
const BITWISE: &str = "uint ulong ulonglong int32 int64 uint32 uint64";
const INTEGERS: &str = "short int long longlong";
const NUMBERS: &str = "short int long longlong float double";

/// The types that `T` stands for, the names, the parameters and the result.
///
/// `[ctx_]` adds a form with a leading context. `*X` is a pointer and `&X` a pointer to const.
/// After `=` comes the C++ name of an overload that needs a name of its own in Rust.
#[rustfmt::skip]
const FAMILIES: &[(&str, &str, &str, &str)] = &[
    (UNTYPED, "init finalize dump_stats reset_stats barrier_all sync_all [ctx_]fence [ctx_]quiet", "", ""),
    (UNTYPED, "init_attr", "flags uint, attr *attr", "status"),
    (UNTYPED, "get_uniqueid", "uid *uid", "status"),
    (UNTYPED, "set_attr_uniqueid_args", "rank int, nranks int, uid *uid, attr *attr", "status"),
    (UNTYPED, "global_exit", "status int", ""),
    (UNTYPED, "query_thread", "provided *int", ""),
    (UNTYPED, "my_pe n_pes", "", "int"),
    (UNTYPED, "get_device_ctx", "", "*void"),
    (UNTYPED, "malloc", "size size", "*void"),
    (UNTYPED, "free", "ptr *void", ""),
    (UNTYPED, "align", "alignment size, size size", "*void"),
    (UNTYPED, "calloc", "count size, size size", "*void"),
    (UNTYPED, "buffer_register", "addr *void, length size", "status"),
    (UNTYPED, "buffer_unregister", "addr *void", "status"),
    (UNTYPED, "buffer_unregister_all", "", ""),
    (UNTYPED, "hipmodule_init", "hip_module module, stream stream", "status"),
    (UNTYPED, "ptr", "dest &void, pe int", "*void"),
    (UNTYPED, "ctx_create", "options int64, ctx *ctx", "status"),
    (UNTYPED, "ctx_destroy", "ctx ctx", ""),
    (UNTYPED, "team_my_pe team_n_pes", "team team", "int"),
    (UNTYPED, "team_destroy", "team team", ""),
    (UNTYPED, "team_translate_pe", "src_team team, src_pe int, dest_team team", "int"),
    (UNTYPED, "team_split_strided", "parent_team team, start int, stride int, size int, config &config, config_mask long, new_team *team", "status"),
    (UNTYPED, "[ctx_]putmem [ctx_]getmem [ctx_]putmem_nbi [ctx_]getmem_nbi", "dest *void, source &void, nelems size, pe int", ""),

    (UNTYPED, "barrier_all_on_stream quiet_on_stream sync_all_on_stream", "stream stream", ""),
    (UNTYPED, "putmem_on_stream getmem_on_stream", "dest *void, source &void, nelems size, pe int, stream stream", ""),
    (UNTYPED, "putmem_signal_on_stream", "dest *void, source &void, nelems size, sig_addr *uint64, signal uint64, sig_op int, pe int, stream stream", ""),
    (UNTYPED, "signal_wait_until_on_stream", "sig_addr *uint64, cmp int, cmp_value uint64, stream stream", ""),
    (UNTYPED, "alltoallmem_on_stream", "team team, dest *void, source &void, size size, stream stream", ""),
    (UNTYPED, "broadcastmem_on_stream", "team team, dest *void, source &void, nelems size, pe_root int, stream stream", ""),

    (RMA, "[ctx_]T_put [ctx_]T_get [ctx_]T_put_nbi [ctx_]T_get_nbi", "dest *T, source &T, nelems size, pe int", ""),
    (RMA, "[ctx_]T_p", "dest *T, value T, pe int", ""),
    (RMA, "[ctx_]T_g", "source &T, pe int", "T"),

    (EXTENDED, "[ctx_]T_atomic_fetch", "source *T, pe int", "T"),
    (EXTENDED, "[ctx_]T_atomic_set", "dest *T, value T, pe int", ""),
    (EXTENDED, "[ctx_]T_atomic_swap", "dest *T, value T, pe int", "T"),
    (STANDARD, "[ctx_]T_atomic_compare_swap", "dest *T, cond T, value T, pe int", "T"),
    (STANDARD, "[ctx_]T_atomic_fetch_inc", "dest *T, pe int", "T"),
    (STANDARD, "[ctx_]T_atomic_inc", "dest *T, pe int", ""),
    (STANDARD, "[ctx_]T_atomic_fetch_add", "dest *T, value T, pe int", "T"),
    (STANDARD, "[ctx_]T_atomic_add", "dest *T, value T, pe int", ""),
    (BITWISE, "[ctx_]T_atomic_fetch_and [ctx_]T_atomic_fetch_or [ctx_]T_atomic_fetch_xor", "dest *T, value T, pe int", "T"),
    (BITWISE, "[ctx_]T_atomic_and [ctx_]T_atomic_or [ctx_]T_atomic_xor", "dest *T, value T, pe int", ""),

    (RMA, "ctx_T_broadcast", "ctx ctx, team team, dest *T, source &T, nelems int, pe_root int", ""),
    (RMA, "ctx_T_broadcast_active_set=ctx_T_broadcast", "ctx ctx, dest *T, source &T, nelems int, pe_root int, pe_start int, log_pe_stride int, pe_size int, p_sync *long", ""),
    (NUMBERS, "ctx_T_sum_reduce ctx_T_min_reduce ctx_T_max_reduce ctx_T_prod_reduce", "ctx ctx, team team, dest *T, source &T, nreduce int", "status"),
    (INTEGERS, "ctx_T_or_reduce ctx_T_and_reduce ctx_T_xor_reduce", "ctx ctx, team team, dest *T, source &T, nreduce int", "status"),

    (RMA, "T_test", "ivars *T, cmp int, val T", "int"),
    (RMA, "T_wait_until", "ivars *T, cmp int, val T", ""),
    (RMA, "T_wait_until_all", "ivars *T, nelems size, status &int, cmp int, val T", ""),
    (RMA, "T_wait_until_any", "ivars *T, nelems size, status &int, cmp int, val T", "size"),
    (RMA, "T_wait_until_some", "ivars *T, nelems size, indices *size, status &int, cmp int, val T", "size"),
];

/// Runs of constants, without `ROCSHMEM_`: their Rust type, and each one's name and value.
#[rustfmt::skip]
pub const CONSTANTS: &[(&str, &[(&str, u32)])] = &[
    ("c_int", &[("SUCCESS", 0), ("ERROR", 1), ("SIGNAL_SET", 0), ("SIGNAL_ADD", 1)]),
    ("c_int", &[("CMP_EQ", 0), ("CMP_NE", 1), ("CMP_GT", 2), ("CMP_GE", 3), ("CMP_LT", 4), ("CMP_LE", 5)]),
    ("c_int", &[("THREAD_SINGLE", 0), ("THREAD_FUNNELED", 1), ("THREAD_WG_FUNNELED", 2), ("THREAD_SERIALIZED", 3), ("THREAD_MULTIPLE", 4)]),
    ("i64", &[("CTX_ZERO", 0), ("CTX_NOSTORE", 1), ("CTX_SERIALIZED", 2), ("CTX_WG_PRIVATE", 4), ("CTX_SHARED", 8)]),
    ("c_long", &[("TEAM_DEFAULT_CONFIGS", 0), ("TEAM_NUM_CONTEXTS", 1), ("SYNC_VALUE", 0)]),
    ("c_uint", &[("INIT_WITH_MPI_COMM", 0), ("INIT_WITH_UNIQUEID", 1)]),
    ("usize", &[("UNIQUE_ID_BYTES", 128), ("BARRIER_SYNC_SIZE", 256), ("BCAST_SYNC_SIZE", 256), ("REDUCE_SYNC_SIZE", 256), ("REDUCE_MIN_WRKDATA_SIZE", 1024)]),
];

/// A type's name, size and alignment, and its fields' offsets.
pub type Layout = (&'static str, usize, usize, &'static [(&'static str, usize)]);

pub const LAYOUTS: &[Layout] = &[
    (
        "rocshmem_ctx_t",
        16,
        8,
        &[("ctx_opaque", 0), ("team_opaque", 8)],
    ),
    ("rocshmem_team_t", 8, 8, &[]),
    ("rocshmem_team_config_t", 4, 4, &[("num_contexts", 0)]),
    ("rocshmem_uniqueid_t", 128, 1, &[]),
    (
        "rocshmem_init_attr_t",
        144,
        8,
        &[("rank", 0), ("nranks", 4), ("uid", 8), ("mpi_comm", 136)],
    ),
];

pub struct Type {
    pub cxx: String,
    pub rust: String,
}

pub struct Function {
    pub name: String,
    pub cxx_name: String,
    pub parameters: Vec<(String, Type)>,
    pub result: Option<Type>,
    /// How the result says failure, if it can.
    pub failure: Option<&'static str>,
}

fn parse_type(text: &str) -> Type {
    let (_, cxx, rust) = TYPES
        .iter()
        .find(|(name, ..)| *name == text.trim_start_matches(['*', '&']))
        .expect("the table's types are all listed");
    match text.as_bytes()[0] {
        b'*' => Type {
            cxx: format!("{cxx} *"),
            rust: format!("*mut {rust}"),
        },
        b'&' => Type {
            cxx: format!("const {cxx} *"),
            rust: format!("*const {rust}"),
        },
        _ => Type {
            cxx: (*cxx).to_owned(),
            rust: (*rust).to_owned(),
        },
    }
}

pub fn functions() -> Vec<Function> {
    let mut functions = Vec::new();
    for (types, names, parameters, result) in FAMILIES {
        for (element, name) in types
            .split(' ')
            .flat_map(|element| names.split(' ').map(move |name| (element, name)))
        {
            let with_context = name
                .strip_prefix("[ctx_]")
                .map(|plain| (format!("ctx_{plain}"), format!("ctx ctx, {parameters}")));
            for (name, parameters) in [(name.replace("[ctx_]", ""), (*parameters).to_owned())]
                .into_iter()
                .chain(with_context)
            {
                let (name, parameters) =
                    (name.replace('T', element), parameters.replace('T', element));
                let (name, cxx_name) = name.split_once('=').unwrap_or((&name, &name));
                let parameters = parameters
                    .split(", ")
                    .filter_map(|parameter| parameter.split_once(' '));
                functions.push(Function {
                    name: format!("rocshmem_{name}"),
                    cxx_name: format!("rocshmem_{cxx_name}"),
                    parameters: parameters
                        .map(|(name, kind)| (name.to_owned(), parse_type(kind)))
                        .collect(),
                    result: (!result.is_empty()).then(|| parse_type(&result.replace('T', element))),
                    failure: [("status", "ROCSHMEM_ERROR"), ("*void", "nullptr")]
                        .iter()
                        .find(|(kind, _)| kind == result)
                        .map(|(_, value)| *value),
                });
            }
        }
    }
    functions
}
