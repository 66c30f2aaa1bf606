//! Choosing components, and those that need more than PAPI's own source.

use crate::{EARLIER, NEWEST, from_source, has_newest, pinned, script, versions, with_program};
use testkit::{Sandbox, build_script, data, require};

#[test]
fn component_lists_are_checked_before_anything_is_fetched() {
    let sandbox = Sandbox::new();
    let with = |list: &str| sandbox.env("PAPI_COMPONENTS", list);
    with("io, lmsensor")
        .run(&script())
        .fails(&["did you mean `lmsensors`", "Known: appio, bgpm"]);
    with("perf_event_uncore")
        .run(&script())
        .fails(&["perf_event_uncore needs perf_event"]);
    with("cuda")
        .env("SYSFORGE_USE", "system")
        .run(&script())
        .fails(&["built without the cuda component"]);
    let missing = with("cuda;ROCM")
        .env("ROCM_PATH", sandbox.path("home"))
        .run(&script());
    assert!(
        !missing
            .fails(&[
                "cupti.h is missing",
                "PAPI_CUDA_ROOT",
                "rocprofiler.h is missing"
            ])
            .stderr
            .contains("cannot obtain")
    );

    sandbox.write(
        "own/src/configure",
        format!(
            "#!/bin/sh\necho \"$* $PAPI_CUDA_ROOT\" >{}; exit 1",
            sandbox.at("arguments")
        ),
    );
    let own = with("future perf_event sysdetect")
        .env("CARGO_FEATURE_RAPL", "1")
        .env("PAPI_CUDA_ROOT", sandbox.path("home"));
    let run = own
        .env("SYSFORGE_PAPI_SOURCE", sandbox.path("own"))
        .run(&script());
    assert!(run.warnings().contains("`future` is unknown"));
    let expected = format!(
        "--with-components=future rapl --disable-perf-event-uncore {}\n",
        sandbox.at("home")
    );
    assert!(
        sandbox.read("arguments").ends_with(&expected),
        "{}",
        sandbox.read("arguments")
    );
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn the_utilities_list_lmsensors_rocm_smi_and_every_other_component_that_needs_no_sdk() {
    require!(
        "/usr/include/sensors/sensors.h",
        "/usr/include/rocm_smi",
        "python3"
    );
    let mut named = vec![
        "example",
        "lustre",
        "micpower",
        "mx",
        "powercap",
        "rapl",
        "rocm_smi",
        "sde",
        "stealtime",
    ];
    if has_newest() {
        named.extend(["template", "topdown"]);
    }
    let sandbox = from_source().env("PAPI_COMPONENTS", format!("auto {}", named.join(" ")));
    let run = sandbox
        .run(&build_script("papi-sys", &["--features", "utils"]))
        .ok();
    let bin = run.meta("bin");
    let listed = sandbox.sh(&format!(
        "{bin}/papi_component_avail | sed '/^Active/q' | awk '/^Name:/ {{ print $2 }}'"
    ));
    for name in named.iter().chain(&["lmsensors", "appio", "perf_event"]) {
        let name = name.replace("template", "templ");
        assert_eq!(
            listed.lines().filter(|line| *line == name).count(),
            1,
            "{name} in:\n{listed}"
        );
    }
    assert!(
        sandbox
            .sh(&format!("{bin}/papi_native_avail"))
            .contains("io:::wchar")
    );
    assert!(
        sandbox
            .sh(&format!(
                "test -x {bin}/papi_avail; {bin}/papi_hl_output_writer.py --help"
            ))
            .contains("usage:")
    );
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn cuda_and_nvml_link_with_current_toolkits() {
    require!(data("cuda-12"), data("cuda-13"), data("cuda-pypi"));
    if !has_newest() {
        return;
    }
    // The second is laid out as NVIDIA's own installer does it.
    let installed = format!("cuda-13/targets/{}-linux", std::env::consts::ARCH);
    for (variable, root) in [
        ("PAPI_CUDA_ROOT", data("cuda-12")),
        ("CUDA_HOME", data(&installed)),
        ("CUDA_PATH", data("cuda-pypi/nvidia")),
    ] {
        let sandbox = pinned(NEWEST)
            .env(variable, root)
            .env("CARGO_FEATURE_CUDA", "1")
            .env("CARGO_FEATURE_NVML", "1");
        let listed = with_program(sandbox, "list").sh("./list");
        assert!(
            listed.contains(" cuda ") && listed.contains(" nvml "),
            "{listed}"
        );
    }
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn rocm_smi_builds_with_the_root_that_papi_reads() {
    require!("/usr/include/rocm_smi");
    for version in versions() {
        let sandbox = pinned(version).env("PAPI_COMPONENTS", "perf_event rocm_smi");
        sandbox.sh("mkdir -p smi/include; cp -r /usr/include/rocm_smi smi/include");
        let named = sandbox.env("PAPI_ROCMSMI_ROOT", sandbox.path("smi"));
        assert!(
            with_program(named, "list")
                .sh("./list")
                .contains(" rocm_smi ")
        );
    }
}

#[test]
fn sdks_are_found_by_their_usual_variables_and_checked_before_the_build() {
    let sandbox = Sandbox::new();
    let problems = |component: &str, variable: &str, header: &str, text: &str| {
        sandbox.sh("rm -rf sdk; mkdir -p sdk/include/rocprofiler-sdk; touch sdk/include/rocprofiler-sdk/rocprofiler.h");
        sandbox.write(&format!("sdk/{header}"), text);
        let with = sandbox
            .env("PAPI_COMPONENTS", component)
            .env(variable, sandbox.path("sdk"));
        with.run(&script()).fails(&[]).stderr
    };
    let version = "include/rocprofiler-sdk/version.h";
    for (component, variable, header) in [
        ("cuda", "CUDA_HOME", "extras/CUPTI/include/cupti.h"),
        ("cuda", "CUDA_PATH", "cuda_cupti/include/cupti.h"),
        ("nvml", "CUDA_HOME", "cu13/include/nvml.h"),
        (
            "rocm_smi",
            "PAPI_ROCMSMI_ROOT",
            "include/rocm_smi/rocm_smi.h",
        ),
        ("rocp_sdk", "ROCM_PATH", version),
    ] {
        let printed = problems(
            component,
            variable,
            header,
            "#define ROCPROFILER_VERSION_MAJOR 0",
        );
        assert!(printed.contains("cannot obtain papi-7-2"), "{printed}");
    }
    let refusal = problems(
        "rocp_sdk",
        "ROCM_PATH",
        version,
        "#define ROCPROFILER_VERSION_MAJOR   1",
    );
    assert!(refusal.contains("does not compile with ROCm 7") && !refusal.contains("cannot obtain"));
}

#[test]
fn what_the_earlier_pin_cannot_do_is_refused_before_it_is_fetched() {
    require!(data("cuda-12"));
    let sandbox = Sandbox::new().env("PAPI_CUDA_ROOT", data("cuda-12"));
    for name in ["cuda", "nvml", "topdown", "template"] {
        let asking = sandbox.env("PAPI_COMPONENTS", name);
        let fixed = asking.env("SYSFORGE_PAPI_VERSION", EARLIER).run(&script());
        assert!(
            !fixed
                .fails(&["7.0.0 will not do", name, "7.2.0 is needed"])
                .stderr
                .contains("cannot obtain")
        );
        asking
            .run(&script())
            .fails(&["cannot obtain papi-7-2-0-t.tar.gz", "7.0.0 will not do"]);
    }
}
