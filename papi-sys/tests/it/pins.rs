//! What users of the 7.0.0 pin have set up keeps working.

use crate::{EARLIER, NEWEST, archive, has_newest, pinned, script, written_series};
use testkit::{Sandbox, checkout, shared_store};

/// A sandbox whose own store has the shared store's builds of `version`, so that nothing is
/// compiled again.
fn with_builds_of(version: &str) -> Sandbox {
    pinned(version).run(&script()).ok();
    let sandbox = Sandbox::new();
    sandbox.sh(&format!(
        "mkdir -p store/v3/builds; for build in {}/v3/builds/papi-*; do
            if grep -qx 'version: {version}' $build/inputs.txt; then cp -a $build store/v3/builds; fi
        done",
        shared_store().display()
    ));
    sandbox
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_vendor_directory_with_only_the_earlier_pin_builds_offline() {
    let sandbox = Sandbox::new()
        .env("CARGO_FEATURE_IO", "1")
        .env("SYSFORGE_OFFLINE", "1");
    sandbox.sh(&format!(
        "mkdir origin/papi; cp {} origin/papi/papi-7.0.0.tar.gz",
        archive(EARLIER).display()
    ));
    let run = sandbox.run(&script()).ok();
    assert_eq!(
        [run.meta("obtained"), run.meta("version")],
        ["built", EARLIER]
    );
    assert!(
        run.meta("version_reason")
            .starts_with("7.2.0 cannot be had: cannot obtain papi-7-2-0-t.tar.gz")
    );
    assert_eq!(written_series(&sandbox), "7.0");
    let from_source = sandbox.env("SYSFORGE_PAPI_USE", "source").run(&script());
    from_source.fails(&["cannot obtain papi-7-2-0-t.tar.gz", "SYSFORGE_PAPI_VERSION"]);
}

#[test]
fn naming_the_newest_source_and_the_appio_patch_gives_the_default_build() {
    if !has_newest() {
        return;
    }
    let source = archive(NEWEST);
    let run = with_builds_of(NEWEST)
        .env(
            "SYSFORGE_PAPI_SOURCE",
            format!(
                "{}#sha256={}",
                source.display(),
                source.file_name().unwrap().display()
            ),
        )
        .env(
            "SYSFORGE_PAPI_PATCHES",
            "patches/appio-any-descriptor.patch",
        )
        .run(&script())
        .ok();
    assert_eq!(
        [run.meta("obtained"), run.meta("version"), &run.warnings()],
        ["store", NEWEST, ""]
    );
}

#[test]
fn the_patches_that_users_name_keep_their_bytes() {
    let hashes = testkit::sh(
        &checkout().join("papi-sys/patches"),
        "sha256sum appio-any-descriptor.patch perf-event-unknown-cpu.patch",
    );
    assert_eq!(
        hashes,
        "ec159889e68e1fd3fcc22cf0936e237722f0f4465f9fd91122a546575815629f  appio-any-descriptor.patch\n\
        87c436bb5feebd366f03a6e441d31f00107cea756505a788a7de33c4515f6ae1  perf-event-unknown-cpu.patch"
    );
}
