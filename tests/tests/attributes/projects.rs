//! What only a real project shows: its manifest, its package names and its place on the disk.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Files in a folder of their own, whose workspace is in `shop/`.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// `CORE` in the text stands for the path of nimbus-core.
    fn write(&self, path: &str, text: &str) {
        let path = self.0.path().join(path);
        let core = format!("'{}'", checkout().join("nimbus-core").display());
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text.replace("CORE", &core)).unwrap();
    }

    fn package(&self, folder: &str, name: &str, rest: &str) {
        let manifest = format!("[package]\nname = '{name}'\nedition = '2024'\n{rest}\n");
        self.write(&format!("{folder}/Cargo.toml"), &manifest);
    }

    fn cargo(&self, arguments: &str) -> Output {
        Command::new(env!("CARGO"))
            .args(arguments.split(' '))
            .current_dir(self.0.path().join("shop"))
            .env(
                "CARGO_TARGET_DIR",
                PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("fixtures"),
            )
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .env("CARGO_TERM_COLOR", "never")
            .output()
            .unwrap()
    }

    /// What a command prints, which must succeed without a warning.
    #[track_caller]
    fn succeeds(&self, arguments: &str) -> String {
        let output = self.cargo(arguments);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{stderr}");
        String::from_utf8(output.stdout).unwrap()
    }
}

/// Three packages that each have another name for nimbus-core, and none of which has the bus.
fn shop() -> Project {
    let project = Project::new();
    std::fs::create_dir(project.0.path().join("shop")).unwrap();
    std::fs::copy(
        checkout().join("Cargo.lock"),
        project.0.path().join("shop/Cargo.lock"),
    )
    .unwrap();
    project.write(
        "shop/Cargo.toml",
        "[workspace]
        resolver = '3'
        members = ['app', 'contracts']
        dependencies.inherited = { package = 'nimbus-core', path = CORE, default-features = false }",
    );
    project.package(
        "shop/contracts",
        "acme_contracts",
        "[dependencies]\nmy-bus = { package = 'nimbus-core', path = CORE, default-features = false }",
    );
    project.write(
        "shop/contracts/src/lib.rs",
        "#![deny(warnings)]
        #[my_bus::event] pub struct OrderPlaced { pub id: u32 }
        #[my_bus::endpoint(external)] pub struct Erp;
        #[my_bus::consumes(OrderPlaced)] async fn count() {}",
    );
    project.package(
        "elsewhere/checkout-3f",
        "acme-mail",
        "[dependencies]
        nimbus-core = { path = CORE, default-features = false }
        acme_contracts.path = '../../shop/contracts'",
    );
    project.write(
        "elsewhere/checkout-3f/src/lib.rs",
        "#[nimbus_core::endpoint] pub struct Mailer;
        #[nimbus_core::consumes(acme_contracts::OrderPlaced)] async fn thank() {}",
    );
    project.package(
        "shop/app",
        "acme-app",
        "[dependencies]
        inherited.workspace = true
        acme_contracts.path = '../contracts'
        acme-mail.path = '../../elsewhere/checkout-3f'",
    );
    project.write(
        "shop/app/src/main.rs",
        r#"#![deny(warnings)]
        use acme_mail as _;
        #[inherited::endpoint] struct One;
        #[inherited::endpoint] struct Two;
        #[inherited::consumes(acme_contracts::OrderPlaced)] async fn undecided() {}
        fn main() {
            let catalog = inherited::catalog::Catalog::collect();
            println!("{}", catalog.messages[0].urn);
            for each in catalog.endpoints { println!("{} {:?}", each.name, each.rust_type); }
            for each in catalog.consumers {
                println!("{:?} {} {}:{}", each.endpoint, each.function, each.location.file, each.location.line);
            }
        }"#,
    );
    project
}

#[test]
fn the_attributes_follow_the_manifest() {
    let shop = shop();
    let printed = shop.succeeds("run --offline");
    let expected = [
        "urn:message:Acme.Contracts:OrderPlaced",
        "acme_contracts None",
        r#"erp Some("acme_contracts::Erp")"#,
        r#"mailer Some("acme_mail::Mailer")"#,
        r#"one Some("acme_app::One")"#,
        r#"two Some("acme_app::Two")"#,
        "None acme_app::undecided app/src/main.rs:5",
        r#"Some("acme_contracts") acme_contracts::count contracts/src/lib.rs:4"#,
        r#"Some("mailer") acme_mail::thank acme-mail/src/lib.rs:2"#,
    ];
    assert_eq!(printed.lines().collect::<Vec<_>>(), expected);

    let tree = shop.succeeds("tree --offline --prefix none");
    assert!(
        tree.contains("inventory") && !tree.contains("tokio"),
        "{tree}"
    );

    // A library leaves a missing consumer to later gates, unless the command is `local`.
    let build_with = |source: &str, command: &str| {
        shop.write("shop/contracts/src/lib.rs", source);
        let output = shop.cargo(&format!("{command} --offline -p acme_contracts --lib"));
        (
            output.status.success(),
            String::from_utf8(output.stderr).unwrap(),
        )
    };
    let (passed, stderr) = build_with("#[my_bus::command] pub struct Pay;", "build");
    assert!(passed, "{stderr}");
    let local = "#[my_bus::command(local)] pub struct Pay;";
    let (passed, stderr) = build_with(local, "build");
    assert!(
        !passed && stderr.contains("the command `Pay` has no consumer"),
        "{stderr}"
    );
    let (passed, stderr) = build_with(local, "test");
    assert!(passed, "{stderr}");

    let twice = format!(
        "{local} #[my_bus::consumes(Pay)] async fn a() {{}} #[my_bus::consumes(Pay)] async fn b() {{}}"
    );
    let (_, stderr) = build_with(&twice, "build");
    assert_eq!(stderr.matches("error[E0283]").count(), 1, "{stderr}");
    let (passed, stderr) = build_with(&twice, "test");
    assert!(!passed && stderr.contains("error[E0283]"), "{stderr}");
}

#[test]
#[ignore = "needs Clippy, and the package registry for the newest dependencies"]
fn generated_code_is_clean_without_our_lock_file() {
    let project = Project::new();
    project.package(
        "shop",
        "strict",
        "[dependencies]
        nimbus-core.path = CORE
        tokio = { version = '1', features = ['macros', 'rt-multi-thread'] }
        [lints.rust]
        unsafe_code = 'forbid'
        rust_2018_idioms = { level = 'deny', priority = -1 }
        unused_qualifications = 'deny'
        trivial_casts = 'deny'
        [lints.clippy]
        pedantic = { level = 'warn', priority = -1 }",
    );
    project.write(
        "shop/src/main.rs",
        include_str!("../../../ui-tests/tests/pass/first_program.rs"),
    );
    project.write(
        "shop/src/lib.rs",
        include_str!("../../../ui-tests/tests/pass/every_option.rs")
            .replace("fn main() {}", "")
            .as_str(),
    );
    project.succeeds("clippy --all-targets -- -D warnings");
}
