//! libnl, through which libibverbs asks the kernel about devices and neighbours.

use sysforge::{Archive, Cc, Lib, Library};

const URL: &str =
    "https://github.com/thom311/libnl/releases/download/libnl3_7_0/libnl-3.7.0.tar.gz";
const SHA256: &str = "9fe43ccbeeea72c653bdcf8c93332583135cda46a79507bfd0a483bb57f65939";

/// What rdma-core uses of libnl-route.
#[rustfmt::skip]
const ROUTE_FILES: &[&str] = &[
    "link", "link/api", "link/sriov", "link/vlan", "neigh", "nexthop", "nexthop_encap", "nh_encap_mpls", "route",
    "route_obj", "route_utils", "rtnl",
];

pub fn recipe() -> Library {
    let build = Cc::new()
        .files(ROUTE_FILES.iter().map(|name| format!("lib/route/{name}.c")))
        .files(["lib/*.c"])
        .includes(["lib", "include/linux-private", "include"])
        .define("_GNU_SOURCE", "1")
        .define("SYSCONFDIR", "\"/etc/libnl\"")
        // A shared library in the same program, such as MPI's, must keep the system's whole libnl.
        .flag("-fvisibility=hidden")
        // It is only used to list devices and resolve addresses.
        .flag("-O1")
        .collect("include/netlink", "include/libnl3")
        .collect_all(["libnl-3.0.pc", "libnl-route-3.0.pc"], "lib/pkgconfig");
    Library::new("libnl", "3.7.0")
        .license("LGPL-2.1-only")
        .pkg_config("libnl-3.0")
        .pkg_config("libnl-route-3.0")
        .package("libnl-route-3-dev", "libnl3-devel")
        .source(Archive::new(URL, SHA256).debian("libnl3", "bookworm"))
        .patch("patches/libnl-no-configure.patch")
        .build_with(build)
        // A build from source has both in the first. They are whole as rdma-core's are, so that
        // their order does not matter.
        .libs([Lib::new("nl-route-3").whole_archive(), Lib::new("nl-3").whole_archive().optional()])
        .system_libs(["pthread"])
        .builds_static_only("this recipe builds only a static libnl; set SYSFORGE_LIBNL_USE=system for a shared one")
        // The program should not need a library that it did not need without netlink.
        .prefer_source(true)
}
