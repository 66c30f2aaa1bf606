//! rocSHMEM's build options, and the GPUs that the pin has code for.

use sysforge::Need;

/// The installed header that has a macro for each option.
pub const CONFIG: &str = "rocshmem/rocshmem_config.h";

const BNXT: bool = cfg!(feature = "gda-bnxt");
const MLX5: bool = cfg!(feature = "gda-mlx5");
const IONIC: bool = cfg!(feature = "gda-ionic");

pub const BACKENDS: [(&str, bool); 6] = [
    ("USE_IPC", true),
    ("USE_GDA", BNXT || MLX5 || IONIC),
    ("GDA_BNXT", BNXT),
    ("GDA_MLX5", MLX5),
    ("GDA_IONIC", IONIC),
    ("USE_RO", cfg!(feature = "ro")),
];

#[rustfmt::skip]
pub const OFF: [&str; 10] = [
    "USE_THREADS", "USE_WF_COAL", "USE_HDP_FLUSH", "USE_HDP_FLUSH_HOST_SIDE", "DEBUG", "PROFILE",
    "BUILD_EXAMPLES", "BUILD_FUNCTIONAL_TESTS", "BUILD_UNIT_TESTS", "BUILD_TOOLS",
];

/// The pin's `assembly.hpp` has instructions for these. For any other GPU it compiles without a
/// warning, and its stores do nothing.
const PINS_GPUS: [&str; 4] = ["gfx90a", "gfx942", "gfx950", "gfx1201"];

/// What stops a build of the pin for `gpus`, which may have features as in `gfx90a:xnack-`.
pub fn unsupported_gpu(gpus: &[String]) -> Option<Need> {
    for gpu in gpus {
        let processor = gpu.split(':').next().unwrap_or(gpu);
        if !PINS_GPUS.contains(&processor) {
            return Some(Need::unmet(format!(
                "rocSHMEM 7.2.1 would store nothing on {gpu}, as it has instructions only for {}; \
                 set ROCSHMEM_GPU_TARGETS to some of those, or SYSFORGE_ROCSHMEM_SOURCE to a \
                 release that has yours",
                PINS_GPUS.join(", ")
            )));
        }
    }
    None
}
