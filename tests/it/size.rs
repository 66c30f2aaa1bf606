//! Every user compiles sysforge in every clean build, so its size has a budget.
//!
//! The measure is the bytes of the unoptimised libraries of sysforge and its dependencies, as a
//! multiple of the bytes of cc's. It follows compile time closely, does not depend on the machine's
//! speed, and changes little between releases of Rust.

use testkit::compiled_libraries;

#[test]
fn the_helper_and_its_dependencies_stay_within_their_budgets() {
    for (features, budget) in [("", 3.9), ("curl", 12.2), ("default", 21.5)] {
        let (mut all, mut cc) = (0, 0);
        for library in compiled_libraries(features) {
            let bytes = library.metadata().unwrap().len();
            all += bytes;
            let name = library.file_name().unwrap().to_str().unwrap();
            if name.starts_with("libcc-") {
                cc = bytes;
            }
        }
        let multiple = all as f64 / cc as f64;
        assert!(
            multiple <= budget,
            "with the features [{features}], sysforge is {multiple:.2} times as large as cc, and \
             may be {budget} times. `bench/run cargo-` shows what that costs."
        );
    }
}
