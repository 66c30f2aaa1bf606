//! This file chooses the options that stand for optional parts, and ties them to the libraries that
//! they need.

use super::{ProjectOption, switches};
use crate::author::build_draft::Part;
use crate::author::dependency::{Published, is_related, is_same_library};
use crate::author::identity::essence;
use crate::author::pattern;
use crate::author::sought::Sought;

/// The words of an option's name that only say that it is one.
const VERBS: &[&str] = &[
    "build", "disable", "enable", "enabled", "feature", "have", "no", "skip", "support", "use",
    "with", "without",
];

/// The features that every new crate has.
const TAKEN: &[&str] = &[
    "bindgen", "curl", "default", "download", "source", "static", "vendored",
];

/// Whether the option says how the library is made, and not what it can do.
pub(super) fn is_about_the_build(name: &str) -> bool {
    let about_build = pattern!(
        r"(?ix) install | static | shared | library | position | option.checking | silent
        | tracking | libtool | gnu.ld | sysroot | soname | maintainer | largefile | year2038
        | rpath | prefix | (pic|feature|package|dir|executable|found|inc|lib)$"
    );
    // These only end like the names of paths.
    about_build.is_match(name) && !pattern!("(?i)(^|[_-])(b?z|g)lib$").is_match(name)
}

/// Whether the option is for the project's developers or for other platforms, or chooses whose copy
/// of a library is used. The project's default for it may differ between targets.
fn is_no_part(option: &ProjectOption, feature: &str) -> bool {
    let subject = pattern!(
        r"(?ix) (^|[_-]) (
            debug\w* | \w*test\w* | [atlm]san | ubsan | saniti[sz]\w* | coverage | l?g?cov | g?prof\w* | valgrind | fuzz\w*
            | lint | tidy | warn\w* | pedantic | strict | error | \w*flags? | lto | ipo | ccache | optimi[sz]\w*
            | dev(el|eloper)? | readme | verbose | visibility | versioning | version | symvers | pkg.?config | package.config | cmake | cpack
            | harden\w* | unity | strip | framework | deterministic | pie | embedded | c99 | cxx\w*
            | sse\w* | ssse3 | avx\w* | mmx | neon | simd | altivec | vector | asm | assembly | x86\w* | arm\w* | ppc\w* | mips\w*
            | win(32|dows)? | msvc | mingw | uwp | apple | darwin | macos\w* | osx | ios | android | commoncrypto
            | system | bundled | builtin | external | internal | vendored | require\w* | force
        ) ($|[_-])"
    );
    is_about_the_build(&option.name)
        || option.subject().is_some()
        || option.is_unwanted()
        || option.is_advanced
        || subject.is_match(feature)
        || pattern!(r"(?i)\b(arm64|aarch64|x86(_64)?|powerpc|power isa|instructions?|msvc)\b")
            .is_match(&option.description)
}

/// The words that say what an option of the library `name` is about.
fn subject_words(option: &str, name: &str) -> Vec<String> {
    let mut words = switches::words(option);
    // A name such as `FT_DISABLE_PNG` has the project's own prefix before its verb.
    if let Some(verb) = words.iter().position(|word| VERBS.contains(&word.as_str()))
        && verb + 1 < words.len()
    {
        words.drain(..verb);
    } else if words.len() > 1 && is_related(&words[0], name) {
        words.remove(0);
    }
    words.retain(|word| !word.is_empty() && !VERBS.contains(&word.as_str()));
    words
}

/// The parts of the library `name`, whose build files look for `sought`.
pub(super) fn among(options: &[ProjectOption], name: &str, sought: &[Sought]) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    for option in options {
        let mut feature = subject_words(&option.name, name).join("-");
        if is_no_part(option, &feature) || feature.is_empty() {
            continue;
        }
        if TAKEN.contains(&feature.as_str()) {
            feature = format!("with-{feature}");
        }
        if parts.iter().all(|known| known.feature != feature) {
            parts.push(option.as_part(feature));
        }
    }
    for part in &mut parts {
        let mut words = part.feature.split('-');
        if let Some(published) = words.find_map(Published::named)
            && words_count(part) <= 2
            && !pattern!("^(with-)?crypto").is_match(&part.feature)
        {
            part.needs = Some(Sought {
                name: published.name.to_owned(),
                is_module: false,
            });
        }
    }
    for library in sought {
        if Published::named(&library.name).is_none()
            && let Some(index) = about(&parts, &library.name)
        {
            parts[index].needs.get_or_insert(library.clone());
        }
    }
    parts
}

fn words_count(part: &Part) -> usize {
    part.feature.split('-').count()
}

/// The index of the part that needs the library `name`, going by its own name or else by its
/// description.
pub fn about(parts: &[Part], name: &str) -> Option<usize> {
    const SHORTEST_IN_TEXT: usize = 5;
    let has_word = |part: &Part| {
        part.feature
            .split('-')
            .any(|word| is_same_library(word, name))
    };
    // The name may be several words there, as "ROCm SMI" is for `rocm_smi64`.
    let is_described = |part: &Part| {
        let words = Vec::from_iter(part.description.split(|c: char| !c.is_alphanumeric()));
        let mut phrases = words.windows(1).chain(words.windows(2));
        essence(name).len() >= SHORTEST_IN_TEXT
            && phrases.any(|phrase| essence(&phrase.concat()) == essence(name))
    };
    let tests: [&dyn Fn(&Part) -> bool; 5] = [
        &|part| {
            part.needs
                .as_ref()
                .is_some_and(|needed| is_same_library(&needed.name, name))
        },
        &|part| is_same_library(&part.feature, name),
        &|part| words_count(part) == 2 && has_word(part),
        &|part| words_count(part) == 1 && is_related(&part.feature, name),
        &|part| part.needs.is_none() && is_described(part),
    ];
    tests.iter().find_map(|test| parts.iter().position(test))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_feature_is_named_without_the_projects_prefix_and_the_verb() {
        for (option, feature) in [
            ("FT_DISABLE_PNG", "png"),
            ("FOO_WITH_ZLIB_COMPRESSION", "zlib-compression"),
            ("FOO_TLS", "tls"),
            ("FOO_JIT_SUPPORT", "jit"),
            ("gobject_types", "gobject-types"),
        ] {
            assert_eq!(subject_words(option, "libfoo").join("-"), feature);
        }
    }
}
