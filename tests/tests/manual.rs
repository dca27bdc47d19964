//! The README and the tutorial, followed with the real `cargo`, and the links between the pages.

use std::fs;
use std::path::{Path, PathBuf};

use nimbus_tests::fixture::{Fixture, checkout};

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(checkout().join(path))
        .unwrap()
        .replace("\r\n", "\n")
}

/// The first code block of a page with this info string.
fn block(page: &str, info: &str) -> String {
    let text = read(page);
    let (_, rest) = text.split_once(&format!("```{info}\n")).unwrap();
    rest.split_once("```").unwrap().0.to_owned()
}

/// The files below a folder of the checkout.
fn files(folder: &Path) -> Vec<PathBuf> {
    let names = fs::read_dir(checkout().join(folder))
        .unwrap()
        .map(|entry| folder.join(entry.unwrap().file_name()));
    names
        .flat_map(|path| {
            if checkout().join(&path).is_dir() {
                files(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

/// A workspace of these members, with the checkout's own dependencies and settings.
fn workspace(name: &str, members: &str) -> Fixture {
    let manifest = read("Cargo.toml");
    let settings = &manifest[manifest.find("[workspace.package]").unwrap()..];
    let settings = settings.replace(
        "path = \"nimbus-",
        &format!("path = \"{}/nimbus-", checkout().display()),
    );
    let fixture = Fixture::new(SCRATCH, name);
    fixture.write(
        "Cargo.toml",
        &format!("[workspace]\nresolver = '3'\nmembers = ['{members}']\n{settings}"),
    );
    fixture
}

/// A new user's project, with this as its `main.rs`.
fn program(name: &str, source: &str) -> Fixture {
    let project = workspace(name, "crates/billing");
    let tokio = "tokio = { version = '1', features = ['macros', 'rt-multi-thread', 'test-util'] }";
    project.package(
        "billing",
        &format!("[dependencies]\nnimbus-core.workspace = true\n{tokio}"),
    );
    project.write("crates/billing/src/main.rs", source);
    project
}

#[test]
fn a_second_consumer_in_the_shop_gives_the_error_in_the_readme() {
    let shop = workspace("readme", "examples/shop");
    for package in ["contracts", "ordering", "inventory", "billing", "shop"] {
        for path in files(&Path::new("examples").join(package)) {
            let text = read(&path).replace("\"../../", &format!("\"{}/", checkout().display()));
            shop.write(path.to_str().unwrap(), &text);
        }
    }
    let inventory = "examples/inventory/src/lib.rs";
    shop.write(
        inventory,
        &format!("{}\n{}", read(inventory), block("README.md", "rust,ignore")),
    );
    // Cargo puts the package's name before each line.
    let error = block("README.md", "text");
    error
        .lines()
        .fold(shop.cargo("build -p shop").exits(101), |run, line| {
            run.says(line.trim())
        });
}

#[test]
fn the_tutorial_prints_what_it_says_and_its_tests_pass() {
    let page = "docs/tutorial.md";
    let source = block(page, "rust") + &block(page, "rust,ignore");
    let project = program("tutorial", &source);
    assert_eq!(
        project.cargo("run").exits(0).omits("warning").stdout,
        block(page, "text")
    );
    project.cargo("test").exits(0).says("2 passed");
}

#[test]
fn start_up_follows_the_workspaces_deny_and_allow() {
    let unheard = "#[event] struct CardExpired;";
    let project = program("denied", &(block("docs/tutorial.md", "rust") + unheard));
    let manifest = fs::read_to_string(project.root.join("Cargo.toml")).unwrap();
    let run_with = |settings: &str| {
        let table = format!("\n[workspace.metadata.nimbus]\ndeny = ['advice']\n{settings}");
        project.write("Cargo.toml", &(manifest.clone() + &table));
        project.cargo("run")
    };
    run_with("").exits(1).says("error[unconsumed-event]");
    run_with("allow = ['unconsumed-event']").exits(0);
}

#[test]
fn a_failure_in_the_readmes_program_is_not_silent() {
    let failing = r#"Err(ctx.permanent("no \x1b[1mfunds").into())"#;
    let source = block("README.md", "rust,standalone_crate").replacen("Ok(())", failing, 1);
    let project = program("silent", &source);
    let run = project.cargo("run").exits(0);
    run.says("the endpoint `billing` set the message")
        .says(r"no \u{1b}[1mfunds");
}

#[test]
fn every_link_leads_to_a_file_and_the_readme_lists_every_page() {
    let mut pages = files(Path::new("docs"));
    pages.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    for page in &pages {
        assert!(
            read("README.md").contains(&format!("]({})", page.display())),
            "{page:?} is not listed"
        );
    }
    for page in pages.into_iter().chain(["README.md".into()]) {
        for link in read(&page)
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
        {
            let target = checkout().join(page.parent().unwrap()).join(link);
            assert!(
                link.starts_with("http") || target.exists(),
                "{page:?} links to the missing {link}"
            );
        }
    }
}
