//! Keeping secrets out of a key's inputs, which are stored, pushed and shown.

use crate::fields::Fields;
use crate::host::hash;
use crate::text::redact;

/// The inputs that are variables of the build, as `NAME=VALUE`.
const VARIABLES: &[&str] = &["inherited", "build env", "compiler variable"];

/// The key's inputs as they may be shown. A hash takes the place of each value that sysforge only
/// passes on, and of each URL's password, so those still count.
///
/// `portable` are the inputs with symbols in place of this machine's paths, and `local` are the
/// same lines without. `users_arguments` are those of `CONFIGURE_ARGS`.
pub(super) fn hidden(portable: &Fields, local: &Fields, users_arguments: &[String]) -> Fields {
    let mut inputs = Fields::default();
    for ((name, text), (_, as_given)) in portable.iter().zip(local.iter()) {
        let is_users = name.trim() == "argument"
            && users_arguments.iter().any(|argument| argument == as_given);
        let without_password = redact(text);
        let shown = match text.split_once('=') {
            // The part before `=` stays readable, unless it is a URL with a password.
            Some((key, value)) if (is_users || VARIABLES.contains(&name)) && redact(key) == key => {
                format!("{key}={}", stand_for(value))
            }
            // A word that is no option may be the value of the option before it.
            None if is_users && !text.starts_with('-') => stand_for(text),
            _ if without_password != text => format!("{without_password} {}", stand_for(text)),
            _ => without_password,
        };
        inputs.add(name, shown);
    }
    inputs
}

fn stand_for(value: &str) -> String {
    format!("<hash {}>", &hash::of_bytes(value)[..32])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(name: &str, text: &str, users_arguments: &[String]) -> String {
        let mut inputs = Fields::default();
        inputs.add(name, text);
        hidden(&inputs, &inputs, users_arguments)
            .get(name)
            .unwrap()
            .to_owned()
    }

    #[test]
    fn a_secret_counts_and_is_not_shown() {
        for (name, pattern) in [
            ("inherited", "TOKEN=SECRET"),
            ("build env", "TOKEN=a=SECRET"),
            ("cflag", "-DMIRROR=https://me:SECRET@host/x"),
            ("  argument", "--with-token=SECRET"),
            ("  argument", "SECRET"),
            ("  argument", "https://me:SECRET@host/?a=b"),
        ] {
            let [one, other] = ["first", "second"].map(|secret| {
                let text = pattern.replace("SECRET", secret);
                let shown = shown(name, &text, std::slice::from_ref(&text));
                assert!(!shown.contains(secret), "{shown}");
                shown
            });
            assert_ne!(one, other);
        }
        assert_eq!(shown("  argument", "-DFAST=ON", &[]), "-DFAST=ON");
        assert_eq!(
            shown("  argument", "--enable-x", &["--enable-x".to_owned()]),
            "--enable-x"
        );
    }
}
