//! What earlier releases stored must still be read. The samples are never regenerated: a new format
//! adds a folder beside them.

use crate::sysforge;
use testkit::{Run, Sandbox, checkout, require, script};

fn copy_samples(format: &str) -> Sandbox {
    let sandbox = Sandbox::new().target("x86_64-unknown-linux-gnu");
    sandbox.sh(&format!("cp -r '{}/cargo-sysforge/tests/formats/{format}' samples", checkout().display()));
    let archive = "cargo-sysforge/tests/formats/1/vendor/sample/sample-1.0.tar.gz";
    sandbox.env("SHA", sandbox.sha256(checkout().join(archive).to_str().unwrap()))
}

fn verify(sandbox: &Sandbox) -> String {
    Run::of(sysforge(&sandbox.path(""), &["verify"]).env("SYSFORGE_CACHE_DIR", sandbox.path("samples/store")))
        .ok()
        .stdout
}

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
        let sandbox = copy_samples("1");
        let with = sandbox.env(variable, sandbox.path("samples").join(folder));
        assert_eq!(with.run(&recipe).ok().meta("obtained"), obtained);
        assert_eq!(verify(&sandbox), "2 checked, 0 damaged\n");
    }
}

#[test]
fn a_compiled_build_of_format_1_is_kept_for_its_release_and_not_used() {
    let sandbox = Sandbox::new();
    let recipe = script! { tiny().link()?; };
    sandbox.run(&recipe).ok();
    sandbox.sh(r"mkdir -p store/v1/builds; cd store/v2/builds; id=$(ls); key=${id%.*}; rm $id/read.txt
        sed -i s/$id/$key/';s/^format: 2/format: 1/' $id/manifest.txt; mv $id ../../v1/builds/$key");
    assert_eq!(sandbox.run(&recipe).ok().meta("obtained"), "built");
    sandbox.sh("mkdir samples; mv store samples");
    assert_eq!(verify(&sandbox), "2 checked, 0 damaged\n");
}

/// It compiles nothing, so that it is the same on every machine, and reads one file of the crate's.
fn recipe_of_format_2() -> testkit::Script {
    script! {
        let archive = Archive::new("https://upstream.invalid/sample-1.0.tar.gz", arg("SHA"));
        let setting = format!("{}/setting.h", arg("CARGO_MANIFEST_DIR"));
        let build = Script::new().collect_all(["include/sample.h", &setting], "include");
        metadata("setting", Library::new("sample", "1.0").source(archive).build_with(build).link()?.read("setting.h")?)?;
    }
}

#[test]
fn a_store_and_a_remote_cache_of_format_2_still_serve() {
    for (variable, folder, obtained) in
        [("SYSFORGE_CACHE_DIR", "store", "store"), ("SYSFORGE_REMOTE_CACHE", "remote", "remote-cache")]
    {
        let sandbox = copy_samples("2");
        let with = sandbox.env(variable, sandbox.path("samples").join(folder));
        for setting in ["one", "two"] {
            let run = with.write("crate/setting.h", setting).run(&recipe_of_format_2()).ok();
            assert_eq!((run.meta("obtained"), run.meta("setting")), (obtained, setting));
        }
        with.write("crate/setting.h", "three").run(&recipe_of_format_2()).fails(&["cannot obtain"]);
        assert_eq!(verify(&sandbox), "2 checked, 0 damaged\n");
    }
}

#[test]
fn a_signed_and_compiled_build_of_format_2_still_serves() {
    require!("minisign");
    let recipe = script! {
        let build = Cc::new().files(["seven.c"]);
        Library::new("seven", "1.0").source(Directory::new("../samples/source")).build_with(build).libs(["seven"]).link()?;
    };
    for (variable, folder, obtained) in
        [("SYSFORGE_CACHE_DIR", "store", "store"), ("SYSFORGE_REMOTE_CACHE", "remote", "remote-cache")]
    {
        let sandbox = copy_samples("2-signed");
        assert_eq!(verify(&sandbox), "1 checked, 0 damaged\n");
        sandbox.sh("minisign -Vqm samples/remote/v2/*.gz -p samples/team.pub");
        let compiler = sandbox.sh("sha256sum </usr/bin/cc | cut -c1-64");
        if !sandbox.sh("cat samples/store/v2/builds/*/read.txt").contains(&compiler) {
            return testkit::report_skipped("a compiled sample serves only with the gcc that made it, Debian 12's");
        }
        let with = sandbox.env(variable, sandbox.path("samples").join(folder));
        let with = with.env("SYSFORGE_REMOTE_CACHE_KEYS", sandbox.path("samples/team.pub"));
        assert_eq!(with.outcome(&recipe), (obtained.to_owned(), 7));
    }
}
