//! A build stays in its own directories and off the network, unless it is allowed more.

use crate::got;
use crate::watching::{recipe, with_makefile, with_value_from};
use testkit::{Sandbox, Server, require, script};

#[test]
fn a_write_outside_is_refused_and_the_error_says_how_to_allow_it() {
    let sandbox = with_makefile("libtiny.a: | note\nnote:\n\tmkdir -p @/notes; echo x >@/notes/a")
        .with_own_temporary_dir();
    let notes = sandbox.at("notes");
    sandbox.run(&recipe()).fails(&[
        &format!(".allow_write({notes:?})"),
        &format!("SYSFORGE_ALLOW_WRITE={notes}"),
    ]);
    assert!(!sandbox.path("notes").exists());
    sandbox
        .env("SYSFORGE_ALLOW_WRITE", "notes")
        .run(&recipe())
        .fails(&["SYSFORGE_ALLOW_WRITE", "no absolute path"]);

    let allowed = sandbox.env("SYSFORGE_ALLOW_WRITE", format!("/nonexistent, {notes}/"));
    assert_eq!(
        [allowed.outcome(&recipe()), allowed.outcome(&recipe())],
        [got("built", 1), got("store", 1)]
    );
    assert_eq!(sandbox.sh("cat notes/a; rm -r notes"), "x");
    let by_recipe = script! { tiny().build_with(Make::new().allow_write("../notes")).link()?; };
    assert_eq!(
        (sandbox.outcome(&by_recipe), sandbox.read("notes/a")),
        (got("built", 1), "x\n".to_owned())
    );
}

#[test]
fn in_the_temporary_directory_the_home_and_the_crate_are_safe() {
    let writes = "echo x >@/home/.profile; echo x >@/crate/new; echo x >@/scratch";
    let sandbox = with_value_from(&format!(
        "{writes}; $(CC) -c tiny.c -o @/home/tiny.o; echo 2"
    ));
    let sandbox = sandbox.env("TMPDIR", std::env::temp_dir());
    assert_eq!(sandbox.outcome(&recipe()), got("built", 2));
    assert_eq!(
        sandbox.sh("ls -A home crate | xargs; cat scratch"),
        "crate: tiny home:\nx"
    );
}

#[test]
fn a_connection_is_refused_and_a_build_that_may_make_one_is_not_shared() {
    require!("curl");
    let server = Server::serving(b"7".to_vec());
    let sandbox = with_makefile(&format!(
        "DEFINES = -DV=$$(cat v)\ntiny.o: v\nv:\n\tcurl -sSo v {}/v",
        server.url
    ));
    let address = server.url.trim_start_matches("http://");
    sandbox.run(&recipe()).fails(&[
        &format!("connect to {address}"),
        ".allow_network()",
        "SYSFORGE_ALLOW_NETWORK=tiny",
    ]);
    sandbox
        .env("SYSFORGE_ALLOW_NETWORK", "other")
        .run(&recipe())
        .fails(&[address]);
    let by_recipe = script! { tiny().build_with(Make::new().allow_network()).link()?; };
    sandbox
        .env("SYSFORGE_OFFLINE", "1")
        .run(&by_recipe)
        .fails(&[address, "SYSFORGE_OFFLINE"]);
    assert!(server.requests().is_empty());

    let allowed = sandbox
        .env("SYSFORGE_ALLOW_NETWORK", "tiny")
        .env("SYSFORGE_TRUST_KEY", "1");
    assert_eq!(
        [allowed.outcome(&recipe()), allowed.outcome(&recipe())],
        [got("built", 7), got("store", 7)]
    );
    assert_eq!(
        sandbox
            .env("OUT_DIR", sandbox.path("other"))
            .outcome(&by_recipe),
        got("built", 7)
    );
    assert_eq!(
        (server.requests().len(), sandbox.stored("builds").len()),
        (2, 0)
    );
}

#[test]
fn a_datagram_and_another_programs_socket_are_refused() {
    require!("python3");
    let listener = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let sandbox =
        with_makefile("libtiny.a: | call\ncall:\n\t-python3 datagram.py\n\tpython3 stream.py");
    let _daemon = std::os::unix::net::UnixListener::bind(sandbox.path("daemon")).unwrap();
    let send = format!(
        "socket(AF_INET, SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {}))",
        address.port()
    );
    sandbox.write(
        "crate/tiny/datagram.py",
        format!("from socket import *\n{send}"),
    );
    let connect = format!("socket(AF_UNIX).connect({:?})", sandbox.at("daemon"));
    sandbox.write(
        "crate/tiny/stream.py",
        format!("from socket import *\n{connect}"),
    );
    sandbox
        .run(&recipe())
        .fails(&[&format!("connect to {address}, {}", sandbox.at("daemon"))]);
    listener.set_nonblocking(true).unwrap();
    assert!(listener.recv(&mut [0]).is_err());
}

#[test]
fn a_vendors_compiler_reaches_its_licence_server_and_its_cache() {
    require!("curl");
    let server = Server::serving(Vec::new());
    let sandbox = Sandbox::new()
        .with_own_temporary_dir()
        .env("CC", "vendor-cc");
    let ask = format!(
        "curl -sS {}/licence && mkdir -p ~/.vendor && date >~/.vendor/used",
        server.url
    );
    sandbox.tool(
        "vendor-cc",
        &format!("case $* in *tiny.c*) {ask} || exit;; esac; exec cc \"$@\""),
    );
    // Without a variable, nothing shows that the other end is a licence server.
    assert_eq!(
        (sandbox.outcome(&recipe()), sandbox.stored("builds").len()),
        (got("built", 1), 0)
    );

    sandbox.sh("rm -r out home/.vendor");
    let licensed = sandbox.env("LM_LICENSE_FILE", "27000@licences");
    assert_eq!(
        (licensed.outcome(&recipe()), sandbox.stored("builds").len()),
        (got("built", 1), 1)
    );
    assert_eq!(
        licensed
            .env("OUT_DIR", sandbox.path("other"))
            .outcome(&recipe()),
        got("store", 1)
    );
    assert_eq!(server.requests().len(), 2);
}
