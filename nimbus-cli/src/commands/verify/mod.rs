mod body;
mod json;
mod objects;
mod scalar;
mod variants;

use std::fmt::{self, Display};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use nimbus_core::__tooling::envelope::as_guid;
use nimbus_core::{Envelope, ReadError};
use serde::Serialize;

use crate::contracts::Contracts;
use crate::output::{Output, printable};
use crate::{Exit, files, source::CatalogSource};
pub(super) use body::check_body;
use body::{Finding, Severity};

/// Check envelopes from anywhere against the catalog
///
/// An error is something that a Rust consumer cannot read. A warning is something that it would
/// ignore, such as an unknown field, or that cannot be checked, such as a custom codec.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb verify written-by-java/
  nb verify order.json --no-workspace --catalog shop.json --strict")]
pub(crate) struct Args {
    /// An envelope, a folder of .json files, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    source: CatalogSource,
}

#[derive(Debug, Default, Serialize)]
struct Report {
    files: Vec<Checked>,
}

#[derive(Debug, Default, Serialize)]
struct Checked {
    file: String,
    /// The URNs that its body was checked against.
    contracts: Vec<String>,
    findings: Vec<Finding>,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    // Before the catalog, which may take a build.
    let paths = expand(&args.files)?;
    let catalog = args.source.load()?;
    let contracts = Contracts::of(&catalog);

    let (mut report, mut unreadable) = (Report::default(), Vec::new());
    for path in &paths {
        match check_file(path, &contracts) {
            Ok(checked) => report.files.push(checked),
            Err(error) => unreadable.push(printable(&format!("{error:#}")).into_owned()),
        }
    }
    if !report.files.is_empty() {
        args.output.print(&report, || &report)?;
    }
    ensure!(unreadable.is_empty(), "{}", unreadable.join("\nerror: "));
    let mut findings = report.files.iter().flat_map(|file| &file.findings);
    Ok(Exit::findings_if(
        findings.any(|finding| args.strict || finding.is_error()),
    ))
}

fn expand(given: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for path in given {
        let unreadable = || format!("cannot read {}", path.display());
        if path == Path::new("-") || !path.metadata().with_context(unreadable)?.is_dir() {
            paths.push(path.clone());
            continue;
        }
        let start = paths.len();
        for entry in path.read_dir().with_context(unreadable)? {
            let file = entry.with_context(unreadable)?.path();
            if file
                .extension()
                .is_some_and(|found| found.eq_ignore_ascii_case("json"))
            {
                paths.push(file);
            }
        }
        ensure!(paths.len() > start, "{} has no .json files", path.display());
        paths[start..].sort();
    }
    Ok(paths)
}

fn check_file(path: &Path, contracts: &Contracts) -> Result<Checked> {
    let mut bytes = Vec::new();
    if path == Path::new("-") {
        (std::io::stdin().read_to_end(&mut bytes)).context("cannot read standard input")?;
    } else {
        bytes = files::read(path)?;
    }
    let mut checked = Checked {
        file: path.display().to_string(),
        ..Checked::default()
    };
    match Envelope::from_slice(&bytes) {
        Ok(envelope) => checked.check(&envelope, contracts),
        Err(error @ (ReadError::TooLarge { .. } | ReadError::TooDeep { .. })) => {
            checked.add(Severity::Error, "$", error.to_string());
        }
        Err(error) => bail!("cannot read {}: {error}", path.display()),
    }
    Ok(checked)
}

/// What `nb verify` finds in one envelope.
#[cfg(feature = "resolver")]
pub(super) fn check_envelope(envelope: &Envelope, contracts: &Contracts) -> Vec<Finding> {
    let mut checked = Checked::default();
    checked.check(envelope, contracts);
    checked.findings
}

impl Checked {
    fn add(&mut self, severity: Severity, path: &str, reason: String) {
        self.findings.push(Finding::new(severity, path, reason));
    }

    fn check(&mut self, envelope: &Envelope, contracts: &Contracts) {
        let listed = envelope
            .message_types()
            .filter_map(|urn| contracts.find(urn));
        let listed: Vec<_> = listed.collect();
        self.contracts = listed.iter().map(|each| each.urn.to_owned()).collect();
        match (listed.first(), envelope.message_types().next()) {
            (Some(contract), _) => {
                let mut missing = contracts.identities(contract);
                missing.retain(|urn| listed.iter().all(|each| each.urn != *urn));
                for urn in missing.iter().filter(|urn| contracts.find(urn).is_some()) {
                    let reason = format!("{urn} is not listed, so its consumers do not run");
                    self.add(Severity::Warning, "$.messageType", reason);
                }
            }
            (None, Some(urn)) => {
                let reason = format!("the catalog has no contract {urn}");
                self.add(Severity::Error, "$.messageType", reason);
            }
            (None, None) => {
                let reason = "expected an array with the contract's URN".to_owned();
                self.add(Severity::Error, "$.messageType", reason);
            }
        }

        let body = String::from_utf8_lossy(envelope.body());
        let shapes = listed.iter().flat_map(|contract| contract.shapes());
        for (position, shape) in shapes.enumerate() {
            for finding in check_body(shape, &body) {
                // A base is meant to ignore the fields of the contract that implements it.
                let is_new = || finding.is_error() && !self.findings.contains(&finding);
                if position == 0 || is_new() {
                    self.findings.push(finding);
                }
            }
        }

        for (path, id) in [
            ("$.messageId", envelope.message_id()),
            ("$.requestId", envelope.request_id()),
            ("$.correlationId", envelope.correlation_id()),
            ("$.conversationId", envelope.conversation_id()),
        ] {
            if let Some(id) = id.filter(|id| as_guid(id).is_none()) {
                let id = json::shown(&json::quoted(id));
                let reason = format!("{id} is not a GUID, which a MassTransit consumer needs");
                self.add(Severity::Warning, path, reason);
            }
        }
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut errors, mut warnings) = (0, 0);
        for Checked { file, findings, .. } in &self.files {
            for finding in findings {
                let (label, count) = match finding.severity {
                    Severity::Error => ("error", &mut errors),
                    Severity::Warning => ("warning", &mut warnings),
                };
                *count += 1;
                let line = format!("{file}: {label} at {}: {}", finding.path, finding.reason);
                writeln!(f, "{}", printable(&line))?;
            }
        }
        let counted =
            |count: usize, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let envelopes = counted(self.files.len(), "envelope");
        let (errors, warnings) = (counted(errors, "error"), counted(warnings, "warning"));
        write!(f, "{envelopes} checked: {errors}, {warnings}")
    }
}
