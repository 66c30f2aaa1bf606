//! The `apt` origin, on the machine's own mirror.

use testkit::{Sandbox, require, script};

#[test]
fn apt_needs_no_root_and_the_hash_decides() {
    require!("apt-get");
    let sandbox = Sandbox::new()
        .env("SYSFORGE_ORIGINS", "apt")
        .env("SYSFORGE_CACHE_DIR", "off")
        .unprivileged();
    let recipe = script! { Library::new("xxhash", "0.8.1").source(archive().debian("xxhash", "bookworm")).require_header("xxhash.h").link()?; };
    let right = "3bb6b7d6f30c591dd65aaaff1c8b7a5b94d81687998ca9400082c739a690436c";
    sandbox
        .env("SHA", "2".repeat(64))
        .run(&recipe)
        .fails(&["apt (xxhash/bookworm): wrong content", right]);
    sandbox
        .env("SHA", right)
        .with_only(&["setpriv"])
        .run(&recipe)
        .fails(&["no apt-get here"]);
    sandbox.env("SHA", right).run(&recipe).ok();
}

#[test]
fn one_apt_update_serves_every_script_that_shares_the_store() {
    require!("apt-get");
    let sandbox = Sandbox::new().env("SYSFORGE_ORIGINS", "apt");
    let real = testkit::which("apt-get").unwrap();
    sandbox.tool(
        "apt-get",
        &format!(
            "echo \"$*\" >>{}; exec {} \"$@\"",
            sandbox.at("calls"),
            real.display()
        ),
    );
    let recipe = script! { Library::new("xxhash", "0.8.1").source(archive().debian("xxhash", "bookworm")).resolve()?; };
    for hash in [String::new(), "2".repeat(64)] {
        sandbox
            .env("SHA", hash)
            .run(&recipe)
            .fails(&["3bb6b7d6f30c591dd65aaaff1c8b7a5b94d81687998ca9400082c739a690436c"]);
        sandbox.sh("rm -r out");
    }
    assert_eq!(
        sandbox
            .read("calls")
            .lines()
            .filter(|call| call.ends_with(" update"))
            .count(),
        1
    );
}
