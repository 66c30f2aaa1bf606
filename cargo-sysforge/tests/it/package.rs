//! Release bundles.

use crate::{App, sysforge};
use testkit::{Run, Sandbox, cargo_lock, checkout, require, script};

#[test]
fn every_format_is_written_and_a_failed_variant_spares_the_others() {
    require!(
        "cpack",
        "rpmbuild",
        "rpm2cpio",
        "cpio",
        "dpkg",
        "pkg-config"
    );
    let app = App::new();
    let formats = [
        "tar.gz", "tar.xz", "tar.bz2", "tar.zst", "zip", "7z", "sh", "deb", "rpm",
    ];
    let arguments = [
        "package",
        "--strip",
        "--lto",
        "--prefix=/opt/my/tiny",
        "--out=../dist",
        "--variant=broken: needy",
        "--variant",
        "Core: APP_CFLAGS='-O1 -g'",
    ];
    app.run(&[&arguments[..], &["--format", &formats.join(",")]].concat())
        .fails(&["these variants failed: broken"]);

    let sandbox = &app.sandbox;
    let stem = sandbox.sh(". /etc/os-release; echo tiny-1.0-$ID$VERSION_ID-core-$(uname -m)");
    let checked: Vec<String> = formats
        .iter()
        .map(|format| format!("{stem}.{format}: OK"))
        .collect();
    assert_eq!(
        sandbox.sh("cd dist; sha256sum -c SHA256SUMS"),
        checked.join("\n")
    );

    sandbox.write(
        "use.c",
        "#include <stdio.h>\n#include <tiny.h>\nint main(void) { printf(\"%d\", tiny_value()); }",
    );
    let consumer = script! { tiny().link()?; };
    for (unpack, prefix) in [
        (format!("tar -xf ../dist/{stem}.tar.gz"), stem.as_str()),
        (format!("dpkg -x ../dist/{stem}.deb ."), "opt/my/tiny"),
        (
            format!("rpm2cpio ../dist/{stem}.rpm | cpio -id"),
            "opt/my/tiny",
        ),
        (
            format!("sh ../dist/{stem}.sh --skip-license --exclude-subdir"),
            ".",
        ),
    ] {
        sandbox.sh(&format!(
            "rm -rf elsewhere; mkdir elsewhere; cd elsewhere; {unpack}; test -s {prefix}/share/licenses/tiny/LICENSE"
        ));
        let root = sandbox.at(&format!("elsewhere/{prefix}"));
        assert_eq!(
            sandbox.env("TINY_DIR", &root).outcome(&consumer),
            ("prefix".into(), 5),
            "{unpack}"
        );
        let from_c = format!(
            "export PKG_CONFIG_PATH={root}/lib/pkgconfig; cc use.c $(pkg-config --cflags --libs tiny); LD_LIBRARY_PATH={root}/lib ./a.out"
        );
        assert_eq!(sandbox.sh(&from_c), "5", "{unpack}");
        assert!(
            !sandbox
                .sh(&format!("readelf -SW {root}/lib/libtiny.so"))
                .contains(".debug_info")
        );
    }

    sandbox.spy("make");
    let spied = app.env(
        "PATH",
        &format!("{}:{}", sandbox.at("bin"), std::env::var("PATH").unwrap()),
    );
    let again = [&arguments[..5], &arguments[6..]].concat();
    spied.run(&again).ok();
    assert_eq!(sandbox.read("make.calls"), "");
    spied.run(&[&again[..], &["--fresh"]].concat()).ok();
    assert_ne!(sandbox.read("make.calls"), "");
    assert_eq!(sandbox.sh("cd dist; sha256sum -c SHA256SUMS | wc -l"), "9");
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn a_papi_bundle_has_its_utilities_and_licences() {
    require!("cpack", "/usr/include/sensors/sensors.h");
    let sandbox = Sandbox::new();
    // The same build as papi-sys's own test of the utilities.
    let variant = "--variant=tools: utils PAPI_COMPONENTS='auto example lustre micpower mx powercap rapl sde stealtime'";
    let lock = cargo_lock();
    Run::of(&mut sysforge(
        &checkout(),
        &[
            "package",
            "-p",
            "papi-sys",
            variant,
            "--out",
            &sandbox.at("dist"),
        ],
    ))
    .ok();
    drop(lock);
    let listed = sandbox.sh("tar -xf dist/papi-*-tools-*.tar.gz; cd papi-*; ls share/licenses/papi/LICENSE.txt share/licenses/papi/src/libpfm4/COPYING; bin/papi_version");
    let version = sandbox.sh("ls -d papi-* | cut -d- -f2");
    assert!(
        listed.ends_with(&format!("PAPI Version: {version}.0")),
        "{listed}"
    );
}
