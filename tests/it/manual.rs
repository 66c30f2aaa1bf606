//! The manual's code, as printed.

use testkit::{Run, Sandbox, cargo, cargo_lock, checkout, require};

struct Block {
    /// What its first line names.
    file: String,
    text: String,
}

/// The Rust and TOML blocks of a page.
fn blocks(page: &str) -> Vec<Block> {
    let page = std::fs::read_to_string(checkout().join("docs").join(page)).unwrap();
    let mut all = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        if let Some(text) = block
            .strip_prefix("rust\n")
            .or(block.strip_prefix("toml\n"))
        {
            let file = text
                .lines()
                .next()
                .unwrap()
                .split_once(' ')
                .unwrap()
                .1
                .to_owned();
            all.push(Block {
                file,
                text: text.replace(
                    r#"git = "URL-OF-THIS-REPOSITORY""#,
                    &format!("path = {:?}", checkout()),
                ),
            });
        }
    }
    all
}

#[test]
fn the_guides_crate_and_every_other_recipe_build_without_a_warning() {
    require!("cmake", "clang");
    let (sandbox, _lock) = (Sandbox::new(), cargo_lock());
    let run = |arguments: &str, name: &str, value: &str| {
        let run = Run::of(
            cargo(&sandbox.path("guide"))
                .args(arguments.split(' '))
                .env(name, value),
        )
        .ok();
        assert!(!run.stderr.contains("warning"), "{}", run.stderr);
        run.stdout
    };
    sandbox.write(
        "guide/Cargo.lock",
        std::fs::read(checkout().join("Cargo.lock")).unwrap(),
    );
    for Block { file, text } in blocks("guide.md") {
        sandbox.write(&format!("guide/{file}"), text);
    }
    run(
        "check --features bindgen,vendored",
        "SYSFORGE_SHIP_BINDINGS",
        &sandbox.at("guide/bindings"),
    );
    assert!(run("test", "LIBCLANG_PATH", "/nonexistent").contains("1 passed"));
    run("clippy --all-targets", "LIBCLANG_PATH", "/nonexistent");
    assert!(
        run("package --list", "LIBCLANG_PATH", "/nonexistent").contains("bindings/2.8/bindings.rs")
    );

    let scripts: Vec<Block> = blocks("recipes.md")
        .into_iter()
        .filter(|block| block.file == "build.rs")
        .collect();
    assert!(scripts.len() >= 4);
    for Block { text, .. } in scripts {
        sandbox
            .write("guide/build.rs", text)
            .write("guide/src/lib.rs", "");
        sandbox.sh("grep -q dlopen guide/Cargo.toml || sed -i 's/^static = .*/&\\ndlopen = []/' guide/Cargo.toml");
        run("check", "DOCS_RS", "1");
    }
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let anchor = |heading: &str| {
        let words = heading
            .trim_start_matches(['#', ' '])
            .to_lowercase()
            .replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    for page in testkit::sh(&checkout(), "ls README.md docs/*.md *-sys/README.md")
        .lines()
        .map(|name| checkout().join(name))
    {
        let text = std::fs::read_to_string(&page).unwrap();
        for link in text
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap())
            .filter(|link| !link.contains("://"))
        {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            let headings = std::fs::read_to_string(&target).unwrap_or_default();
            let has_anchor = wanted.is_empty()
                || headings
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == wanted);
            assert!(target.exists() && has_anchor, "{}: {link}", page.display());
        }
    }
}
