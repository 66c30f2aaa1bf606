//! What earlier releases stored must still be read. The samples are never regenerated: a new format
//! adds a folder beside them.

use crate::sysforge;
use testkit::{Run, Sandbox, checkout, script};

#[test]
fn a_store_a_vendor_folder_and_a_remote_cache_of_format_1_still_serve() {
    let recipe = script! {
        let archive = Archive::new("https://upstream.invalid/sample-1.0.tar.gz", arg("SHA"));
        let sample = Library::new("sample", "1.0").source(archive).pkg_config("sample").link()?;
        assert_eq!(sample.define("sample.h", "SAMPLE")?.unwrap(), "1");
        assert!(sample.read("lib/pkgconfig/sample.pc")?.starts_with(&format!("prefix={}\n", sample.root().unwrap().display())));
    };
    for (variable, folder, obtained) in [
        ("SYSFORGE_CACHE_DIR", "store", "store"),
        ("SYSFORGE_ORIGINS", "vendor", "built"),
        ("SYSFORGE_REMOTE_CACHE", "remote", "remote-cache"),
    ] {
        let sandbox = Sandbox::new().target("x86_64-unknown-linux-gnu");
        sandbox.sh(&format!("cp -r '{}/cargo-sysforge/tests/formats/1' samples", checkout().display()));
        let with = sandbox
            .env("SHA", sandbox.sha256("samples/vendor/sample/sample-1.0.tar.gz"))
            .env(variable, sandbox.path("samples").join(folder));
        assert_eq!(with.run(&recipe).ok().meta("obtained"), obtained);
        let verified =
            Run::of(sysforge(&sandbox.path(""), &["verify"]).env("SYSFORGE_CACHE_DIR", sandbox.path("samples/store")))
                .ok();
        assert_eq!(verified.stdout, "2 checked, 0 damaged\n");
    }
}
