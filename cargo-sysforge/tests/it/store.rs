//! list, verify, gc and clean.

use crate::App;

#[test]
fn the_store_is_listed_checked_and_trimmed() {
    let app = App::new();
    app.build().ok();
    let names = |app: &App| {
        let items = app.json(&["list", "--json"]);
        let mut names: Vec<String> = items
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item["name"].as_str().unwrap_or("-").to_owned())
            .collect();
        names.sort();
        names.join(" ")
    };
    assert_eq!(names(&app), "- - - - headers tiny");
    assert_eq!(app.run(&["verify"]).ok().stdout, "6 checked, 0 damaged\n");

    app.sandbox.sh("cd store/v1; echo x | tee -a ../v3/builds/headers-*/prefix/sub/v.h $(ls downloads/* | sed 1q); truncate -s -1 $(ls downloads/git-* | sed 1q)");
    let report = app.run(&["verify"]).fails(&["--remove"]).stdout;
    assert!(
        report.contains("sub/v.h was changed") && report.ends_with("6 checked, 3 damaged\n"),
        "{report}"
    );
    app.run(&["verify", "--remove"]).ok();
    assert_eq!(names(&app), "- - tiny");

    app.sandbox
        .sh("touch -d '40 days ago' store/v1/downloads/*");
    assert_eq!(
        app.json(&["gc", "--max-age", "30 days", "--dry-run", "--json"])
            .as_array()
            .unwrap()
            .len(),
        2
    );
    app.run(&["gc", "--max-age", "6w"]).ok();
    assert_eq!(names(&app), "- - tiny");
    app.run(&["gc", "--max-age=30d"]).ok();
    assert_eq!(names(&app), "tiny");
    app.run(&["gc", "--max-age=3m"])
        .fails(&["s, min, h, d or w"]);

    // A build holds its entry's lock.
    let id = app.sandbox.sh("ls store/v3/builds | cut -d. -f1");
    let lock = std::fs::File::open(app.sandbox.path("store/v1/locks").join(id)).unwrap();
    lock.lock().unwrap();
    assert!(
        app.run(&["gc", "--max-size", "0"])
            .ok()
            .stderr
            .contains("is being built")
    );
    lock.unlock().unwrap();
    app.run(&["clean", "tin"]).fails(&["no `tin`"]);
    app.run(&["clean", "tiny"]).ok();
    assert_eq!(names(&app), "");
}

#[test]
fn cargos_configuration_names_the_store() {
    let app = App::new();
    app.sandbox.write(
        "app/.cargo/config.toml",
        "[env]\nSYSFORGE_CACHE_DIR = { value = 'native', relative = true, force = true }",
    );
    assert!(
        app.run(&["list"])
            .ok()
            .stdout
            .contains(&app.sandbox.at("app/native"))
    );

    let naming = |dir: &str| {
        format!("[env]\nSYSFORGE_CACHE_DIR = {{ value = '{dir}', relative = true, force = true }}")
    };
    let includes = "include = ['first.toml', { path = 'absent.toml', optional = true }, { path = 'more/last.toml' }]";
    app.sandbox
        .write("app/.cargo/config.toml", includes)
        .write("app/.cargo/first.toml", naming("first"))
        .write("app/.cargo/more/last.toml", "include = ['inner.toml']")
        .write("app/.cargo/more/inner.toml", naming("inner"));
    app.build().ok();
    assert!(app.sandbox.path("app/inner/v3").exists());
    assert!(app.run(&["list"]).ok().stdout.contains("tiny"));
}
