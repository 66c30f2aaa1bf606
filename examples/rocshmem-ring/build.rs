//! Links this crate's kernel with rocSHMEM's device code.

fn main() -> sysforge::Result<()> {
    sysforge::hip::Kernels::new("ring")
        .files(["src/ring.hip"])
        .against_crate("rocshmem")
        .link()
}
