//! The default components count right, in both pins. Namespaces stand in for a large node.

use crate::{compile, may_use_perf_events, pinned, script, versions, with_program};
use testkit::{Sandbox, require, require_namespaces};

/// What `tests/programs/count.rs` prints for `events` after `setup`, where `work` raises them.
fn counted(sandbox: &Sandbox, setup: &str, work: &str, events: &[String]) -> Vec<String> {
    sandbox.write("setup.sh", setup).write("work.sh", work);
    let command = format!(
        "unshare -rmn sh -ec '. ./setup.sh; exec ./count {}'",
        events.join(" ")
    );
    sandbox.sh(&command).lines().map(str::to_owned).collect()
}

/// The lines for counters that each run of the work raises by `steps`.
fn raised_by(steps: &[i64]) -> Vec<String> {
    let times = |factor: i64| {
        format!(
            "{:?}",
            steps.iter().map(|step| step * factor).collect::<Vec<i64>>()
        )
    };
    vec![times(1), times(2), times(1)]
}

#[test]
fn infiniband_counts_every_counter_of_many_ports() {
    require_namespaces!();
    let each =
        |body: &str| format!("for d in $(seq 0 15); do for c in $(seq 47); do {body}; done; done");
    let file = "/sys/class/infiniband/mlx5_$d/ports/1/counters/c$c";
    let setup = format!(
        "mount -t tmpfs none /sys/class; for d in $(seq 0 15); do
            mkdir -p /sys/class/infiniband/mlx5_$d/ports/1/counters; echo '4: ACTIVE' >/sys/class/infiniband/mlx5_$d/ports/1/state
        done; {}",
        each(&format!("echo $((d * 2025)) >{file}"))
    );
    let work = each(&format!(
        "read value <{file}; echo $((value + 1000 * d + c)) >{file}"
    ));
    let all: Vec<(i64, i64)> = (0..16)
        .flat_map(|device| (1..=47).map(move |counter| (device, counter)))
        .collect();
    let one_of_each_port: Vec<(i64, i64)> = (0..16).rev().map(|device| (device, 47)).collect();
    for version in versions() {
        let sandbox = with_program(pinned(version), "count");
        for chosen in [&all, &one_of_each_port] {
            let events: Vec<String> = chosen
                .iter()
                .map(|(d, c)| format!("infiniband:::mlx5_{d}_1:c{c}"))
                .collect();
            let steps: Vec<i64> = chosen.iter().map(|(d, c)| 1000 * d + c).collect();
            assert_eq!(
                counted(&sandbox, &setup, &work, &events),
                raised_by(&steps),
                "{version}"
            );
        }
    }
}

#[test]
fn net_counts_every_one_of_many_interfaces() {
    require!("ip", "python3");
    require_namespaces!();
    // v10 is listed before v1, whose name it starts with.
    let setup = "PATH=$PATH:/usr/sbin; for n in $(seq 20 -1 1); do
        ip link add v$n type veth peer name p$n
        for end in v$n p$n; do ip link set $end addrgenmode none 2>/dev/null || true; ip link set $end up; done
    done";
    let work = "python3 -c 'from socket import *
for n in range(1, 21): socket(AF_PACKET, SOCK_RAW).sendto(bytes(100 + n), (f\"v{n}\", 0))'";
    let events: Vec<String> = (1..=20)
        .map(|number| format!("net:::v{number}:tx:bytes"))
        .collect();
    let steps: Vec<i64> = (101..=120).collect();
    for version in versions() {
        let sandbox = with_program(pinned(version), "count");
        assert_eq!(
            counted(&sandbox, setup, work, &events),
            raised_by(&steps),
            "{version}"
        );
    }
}

#[test]
fn coretemp_reads_every_one_of_many_sensors() {
    require_namespaces!();
    let setup = "mount -t tmpfs none /sys/class; for m in $(seq 0 39); do
        dir=/sys/class/hwmon/hwmon$m; mkdir -p $dir; echo coretemp >$dir/name
        for t in $(seq 30); do echo $((m * 100 + t)) >$dir/temp${t}_input; done
    done";
    let sensors: Vec<(i64, i64)> = (0..40)
        .flat_map(|module| (1..=30).map(move |number| (module, number)))
        .collect();
    let events: Vec<String> = sensors
        .iter()
        .map(|(m, t)| format!("coretemp:::hwmon{m}:temp{t}_input"))
        .collect();
    let expected = format!(
        "{:?}",
        sensors
            .iter()
            .map(|(m, t)| m * 100 + t)
            .collect::<Vec<i64>>()
    );
    for version in versions() {
        assert_eq!(
            counted(&with_program(pinned(version), "count"), setup, "", &events)[0],
            expected,
            "{version}"
        );
    }
}

#[test]
fn appio_counts_the_calls_of_rusts_standard_library() {
    let expected = "\
        files: OPEN_CALLS=2 OPEN_ERR=1 OPEN_FDS=1 SEEK_CALLS=1 WRITE_BYTES=1520 WRITE_CALLS=3 READ_BYTES=70 READ_CALLS=4 READ_EOF=1\n\
        copy: READ_BYTES=1500 WRITE_BYTES=1500\n\
        sockets: SOCK_WRITE_BYTES=57 WRITE_BYTES=57 RECV_BYTES=57 RECV_CALLS=2\n\
        another thread: WRITE_BYTES=0\n\
        reset: WRITE_BYTES=3";
    for version in versions() {
        let sandbox = pinned(version);
        let run = sandbox.run(&script()).ok();
        // A static program has no next definition of `write` to call.
        for flags in [&[][..], &["-Ctarget-feature=+crt-static"]] {
            compile(&sandbox, &run, "appio", flags);
            assert_eq!(sandbox.sh("./appio"), expected, "{version} {flags:?}");
            compile(&sandbox, &run, "cancel", flags);
            assert_eq!(
                sandbox.sh("timeout 60 ./cancel"),
                "-1",
                "{version} {flags:?}"
            );
        }
    }
}

#[test]
fn io_and_appio_count_the_region_and_not_papi() {
    let others = if may_use_perf_events() {
        "io:::rchar perf::TASK-CLOCK"
    } else {
        "io:::rchar"
    };
    for version in versions() {
        assert_eq!(
            with_program(pinned(version), "region").sh(&format!("./region {others}")),
            "[[0, 0, 0], [100, 200, 1], [7, 14, 1], [10, 1, 0]]",
            "{version}"
        );
    }
}

#[test]
fn appio_adds_no_system_call_while_nothing_is_counted() {
    require!("strace");
    for version in versions() {
        let sandbox = with_program(pinned(version), "idle");
        sandbox.sh("strace -o calls ./idle");
        let calls = sandbox.read("calls");
        for stage in ["before", "after"] {
            let between = calls
                .split(&format!("\"{stage}\""))
                .nth(1)
                .unwrap()
                .lines()
                .skip(1);
            let names: Vec<&str> = between
                .map(|line| line.split('(').next().unwrap())
                .collect();
            assert_eq!(
                names,
                ["write", "pwrite64", "lseek", "read", "write"],
                "{version} {stage}"
            );
        }
    }
}

#[test]
fn papi_can_be_initialised_again_after_a_shutdown() {
    for version in versions() {
        assert_eq!(
            with_program(pinned(version), "again").sh("./again"),
            "1\n1\n1",
            "{version}"
        );
    }
}
