//! How PAPI's source is configured and made.

use crate::components::Components;
use sysforge::{Autotools, Target};

/// Checks that have one answer on every Linux. Running them takes half of configure's time, on one
/// core.
#[rustfmt::skip]
const ON_LINUX: &[&str] = &[
    "header_stdc", "header_time", "header_inttypes_h", "header_memory_h", "header_sched_h", "header_stdint_h",
    "header_stdlib_h", "header_string_h", "header_strings_h", "header_sys_stat_h", "header_sys_time_h",
    "header_sys_types_h", "header_unistd_h", "func_clock_gettime", "func_sched_getcpu", "safe_to_define___extensions__",
];
#[rustfmt::skip]
const NOT_ON_LINUX: &[&str] = &[
    "header_c_asm_h", "header_intrinsics_h", "header_mach_mach_time_h", "header_minix_config_h", "func_gethrtime",
    "func_mach_absolute_time", "func_read_real_time", "func_time_base_to_time",
];

pub fn static_library(components: &Components, target: &Target) -> Autotools {
    Autotools::new()
        .subdir("src")
        .in_source()
        .args([
            "--with-shared-lib=no",
            "--with-perf-events",
            "--with-tests=no",
            "--with-libsde=no",
        ])
        .args(["MPICC=no", "F77=no"])
        // What configure finds on Linux by running programs that sleep, and cannot when
        // cross-compiling.
        .args([
            "--with-ffsll",
            "--with-tls=__thread",
            "--with-walltimer=clock_realtime",
        ])
        .arg("--with-virtualtimer=clock_thread_cputime_id")
        .args(ON_LINUX.iter().map(|check| format!("ac_cv_{check}=yes")))
        .args(NOT_ON_LINUX.iter().map(|check| format!("ac_cv_{check}=no")))
        // configure would read this setting only to print a warning, and tie the build to machines
        // with the same.
        .arg("ac_cv_file__proc_sys_kernel_perf_event_paranoid=no")
        // OPTFLAGS comes after PAPI's own -g, and DBG holds libpfm's -Werror.
        .vars([
            ("OPTFLAGS", "{cflags}"),
            ("DBG", ""),
            ("F77", ""),
            ("ENABLE_FORTRAN", ""),
            ("MPICC", ""),
        ])
        .vars([("CONFIG_PFMLIB_SHARED", "n"), ("DIRS", "lib include")])
        .when(target.is_cross(), |build| cross(build, components, target))
        .when(components.has("sde"), with_libsde)
        // install-lib builds neither library, and succeeds without them.
        .build_target_beside_configure("libpfm4", "lib")
        .build_targets(["static", "install-lib", "install-pkgconf"])
        .when(cfg!(feature = "utils"), with_utilities)
}

/// Tells configure what it would otherwise learn from the machine that it runs on.
fn cross(mut build: Autotools, components: &Components, target: &Target) -> Autotools {
    let arch = match target.arch() {
        "x86" => "i686",
        "powerpc64" => "powerpc",
        other => other,
    };
    // PAPI has code for three families of CPU, and any POWER model selects that family's.
    let cpu = match arch {
        "x86_64" | "i686" => "x86",
        "aarch64" | "arm" => "arm",
        "powerpc" => "POWER9",
        other => other,
    };
    // 7.2 asks whether its own files exist with a macro that refuses to answer in a cross build.
    for name in [components.names(), vec!["perf_event_uncore", "sysdetect"]].concat() {
        let file = format!("components_{name}_papi_{name}_presets_h");
        let exists = if name == "cuda" { "yes" } else { "no" };
        build = build.arg(format!("ac_cv_file_{file}={exists}"));
    }
    build
        .args([format!("--with-arch={arch}"), format!("--with-CPU={cpu}")])
        .var("ARCH", arch)
}

/// PAPI's own rule for libsde also builds the shared library, and breaks on a compiler with a
/// launcher.
fn with_libsde(build: Autotools) -> Autotools {
    build
        // This is the one variable through which 7.0 lets flags reach libsde.
        .var("SDE_INC", "-I. -I.. {cflags}")
        .var("LIBSDEFLAGS", "{build}/sde_lib/libsde.a -DSDE")
        .build_target_in("sde_lib", "static")
        .collect("sde_lib/libsde.a", "lib")
}

fn with_utilities(build: Autotools) -> Autotools {
    let script = "{prefix}/bin/papi_hl_output_writer.py";
    build
        .build_targets(["utils", "install-utils", "install-hl-scripts"])
        .then_run(["sed", "-i", "1s|.*|#!/usr/bin/env python3|", script])
        .then_run(["chmod", "+x", script])
}
