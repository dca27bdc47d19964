//! Times `cargo check` of many contracts with handlers, against the same structs with bare derives.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use nimbus_benchmarks::measure::{Target, report};

const CONTRACTS: usize = 500;
const RUNS: usize = 2;

const FIELDS: &str = "pub amount_cents: u64, pub note: Option<String>, pub tags: Vec<String>";

fn main() {
    let (mut bare, mut ours) = (String::new(), String::new());
    for n in 0..CONTRACTS {
        let kind = ["command", "event"][n % 2];
        writeln!(
            bare,
            "#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
            #[serde(rename_all = \"camelCase\")]
            pub struct M{n} {{ pub order_id: String, {FIELDS} }}"
        )
        .unwrap();
        writeln!(
            ours,
            "#[nimbus_core::{kind}]
            pub struct M{n} {{ #[session_key] pub order_id: String, {FIELDS} }}
            #[nimbus_core::consumes(M{n})]
            async fn h{n}(_message: M{n}, _ctx: nimbus_core::ConsumeContext) -> nimbus_core::Result<()> {{ Ok(()) }}"
        )
        .unwrap();
    }

    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let project = tempfile::tempdir().unwrap();
    let manifest = format!(
        "[package]\nname = 'many'\nedition = '2024'\n[lib]\npath = 'lib.rs'
        [dependencies]\nnimbus-core.path = '{}'\nschemars = '1'\nserde = '1'",
        checkout.join("nimbus-core").display()
    );
    std::fs::write(project.path().join("Cargo.toml"), manifest).unwrap();
    std::fs::copy(
        checkout.join("Cargo.lock"),
        project.path().join("Cargo.lock"),
    )
    .unwrap();

    // The first run also builds the dependencies.
    check(project.path(), "");
    let (mut best_bare, mut best_ours) = (Duration::MAX, Duration::MAX);
    for _ in 0..RUNS {
        best_bare = best_bare.min(check(project.path(), &bare));
        best_ours = best_ours.min(check(project.path(), &ours));
    }
    let (ours, bare) = (best_ours.as_secs_f64(), best_bare.as_secs_f64());
    report(
        "`cargo check` of 500 contracts beside bare derives",
        "CPU s",
        ours,
        bare,
        Target::AtMost(1.5),
    );
}

fn check(project: &Path, source: &str) -> Duration {
    std::fs::write(project.join("lib.rs"), source).unwrap();
    let (started, used) = (Instant::now(), children_cpu());
    let status = Command::new(env!("CARGO"))
        .args(["check", "--offline", "--quiet"])
        .current_dir(project)
        .env(
            "CARGO_TARGET_DIR",
            Path::new(env!("CARGO_MANIFEST_DIR")).join("target/expansion"),
        )
        .env("CARGO_INCREMENTAL", "0")
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .status()
        .unwrap();
    assert!(status.success());
    match (used, children_cpu()) {
        (Some(before), Some(after)) => after - before,
        _ => started.elapsed(),
    }
}

/// On Linux, the processor time of finished children, which other load disturbs less than a clock.
fn children_cpu() -> Option<Duration> {
    let stat = std::fs::read_to_string("/proc/self/stat").ok()?;
    let user_and_system = stat.rsplit_once(") ")?.1.split(' ').skip(13).take(2);
    let ticks: Option<u64> = user_and_system.map(|each| each.parse::<u64>().ok()).sum();
    Some(Duration::from_millis(ticks? * 10))
}
