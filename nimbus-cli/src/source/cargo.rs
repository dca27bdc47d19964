//! Building a workspace, and following what Cargo says it built.

use std::{
    env,
    io::{self, BufRead, BufReader, IsTerminal, Write},
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use nimbus_core::__tooling::build::{NB_WRAPPER, Package, Target, Workspace, cargo};
use serde::Deserialize;

use super::wrapper::Unit;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Building the workspace")]
pub(super) struct CargoOptions {
    /// Features to turn on, as for cargo (`package/feature`)
    #[arg(long, value_name = "FEATURES")]
    features: Vec<String>,
    /// Turn on every feature
    #[arg(long)]
    all_features: bool,
    /// Leave the default features off
    #[arg(long)]
    no_default_features: bool,
    /// Build with the release profile
    #[arg(long, conflicts_with = "profile")]
    release: bool,
    /// Build with this profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Fail if Cargo.lock would change
    #[arg(long)]
    locked: bool,
    /// Do not use the network
    #[arg(long)]
    offline: bool,
    /// Hide cargo's progress and the compiler's warnings
    #[arg(short, long)]
    quiet: bool,
}

/// What one or more builds made.
#[derive(Default)]
pub(super) struct Built {
    /// Each compilation of a member's target, with the id of its package.
    units: Vec<(String, Target, Unit)>,
    artifacts: Vec<Artifact>,
}

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
enum Event {
    CompilerArtifact(Artifact),
    CompilerMessage {
        package_id: String,
        target: Target,
        message: Box<Diagnostic>,
    },
}

#[derive(Deserialize)]
struct Artifact {
    target: Target,
    filenames: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Diagnostic {
    level: String,
    rendered: Option<String>,
    nb: Option<Unit>,
}

impl CargoOptions {
    /// Brings `Cargo.lock` up to date, as any build would.
    pub(super) fn resolve(&self, workspace: &Workspace) -> Result<()> {
        let mut command = self.command("tree", workspace);
        command.args(["--workspace", "--depth=0", "--edges=normal"]);
        let status = command.stdout(Stdio::null()).status();
        ensure!(
            status.context("cannot run cargo")?.success(),
            "cargo cannot resolve the workspace's dependencies (see above)"
        );
        Ok(())
    }

    /// Builds the packages' libraries and binaries, or what `more` selects.
    pub(super) fn build(
        &self,
        workspace: &Workspace,
        packages: &[&Package],
        more: &[String],
        built: &mut Built,
    ) -> Result<()> {
        let mut command = self.command("build", workspace);
        let coloured = io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none();
        command.arg(match coloured {
            true => "--message-format=json-diagnostic-rendered-ansi",
            false => "--message-format=json",
        });
        command.args(packages.iter().map(|each| format!("--package={}", each.id)));
        command.args(
            self.features
                .iter()
                .map(|each| format!("--features={each}")),
        );
        command.args(self.profile.iter().map(|name| format!("--profile={name}")));
        command.args(self.all_features.then_some("--all-features"));
        command.args(self.no_default_features.then_some("--no-default-features"));
        command.args(self.release.then_some("--release")).args(more);

        let nb = env::current_exe().context("cannot find nb's own program file")?;
        command
            .env("RUSTC_WORKSPACE_WRAPPER", &nb)
            .env(NB_WRAPPER, &nb);
        // A compiler cache would answer in the wrapper's place, without the files that it leaves.
        command.env("RUSTC_WRAPPER", "");

        let mut child = command
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot run cargo")?;
        let lines = child
            .stdout
            .take()
            .into_iter()
            .flat_map(|pipe| BufReader::new(pipe).split(b'\n'));
        // A procedural macro can print anything between Cargo's lines.
        for event in lines
            .map_while(Result::ok)
            .filter_map(|line| serde_json::from_slice(&line).ok())
        {
            self.follow(event, built);
        }
        ensure!(
            child.wait()?.success(),
            "the workspace does not build, so its catalog cannot be read (see above)"
        );
        Ok(())
    }

    fn follow(&self, event: Event, built: &mut Built) {
        match event {
            Event::CompilerArtifact(artifact) => built.artifacts.push(artifact),
            Event::CompilerMessage {
                package_id,
                target,
                message,
            } => match *message {
                Diagnostic { nb: Some(unit), .. } => built.units.push((package_id, target, unit)),
                Diagnostic {
                    level, rendered, ..
                } if !self.quiet || level != "warning" => {
                    let _ = io::stderr().write_all(rendered.unwrap_or_default().as_bytes());
                }
                Diagnostic { .. } => {}
            },
        }
    }

    fn command(&self, subcommand: &str, workspace: &Workspace) -> Command {
        let mut command = cargo();
        command
            .arg(subcommand)
            .arg("--manifest-path")
            .arg(workspace.manifest());
        command.args(self.locked.then_some("--locked"));
        command.args(self.offline.then_some("--offline"));
        command.args(self.quiet.then_some("--quiet"));
        command
    }
}

impl Built {
    /// The compilations of a target, without one that only a build script uses.
    pub(super) fn units_of(&self, package: &Package, target: &Target) -> Vec<&Unit> {
        let is_of_target = |(id, of, _): &&(String, Target, Unit)| {
            *id == package.id && of.name == target.name && of.kind == target.kind
        };
        let all: Vec<_> = self
            .units
            .iter()
            .filter(is_of_target)
            .map(|(.., unit)| unit)
            .collect();
        // Cargo gives what was asked for a second name, without the suffix.
        let was_asked_for = |unit: &&Unit| {
            let has_suffix = |file: &PathBuf| file.to_string_lossy().contains(&unit.suffix);
            let mut files = self.artifacts.iter().map(|each| &each.filenames);
            files.any(|files| files.iter().any(has_suffix) && !files.iter().all(has_suffix))
        };
        let asked_for: Vec<_> = all.iter().copied().filter(was_asked_for).collect();
        if asked_for.is_empty() { all } else { asked_for }
    }

    /// Every build of `nimbus-core`: build scripts may have their own.
    pub(super) fn cores(&self) -> Vec<PathBuf> {
        let artifacts = self
            .artifacts
            .iter()
            .filter(|each| each.target.name == "nimbus_core");
        let files = artifacts.flat_map(|each| &each.filenames);
        let mut cores: Vec<_> = files.map(|file| file.with_extension("rlib")).collect();
        cores.sort();
        cores.dedup();
        cores
    }
}
