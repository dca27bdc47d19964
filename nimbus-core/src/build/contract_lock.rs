//! `nimbus.lock` as a rule.

use std::{collections::HashMap, fs, io, path::Path};

use super::error::WorkspaceError;
use crate::{
    catalog::{
        Catalog, Location, Report, Site,
        rules::{breaking_change, outdated_lock},
    },
    evolution::{ChangeKind, LOCK_FILE, View, check_lock},
};

/// Adds what the lock in `folder` has against a catalog. With no lock there is nothing to add.
#[doc(hidden)]
pub fn compare_with_lock(
    report: &mut Report,
    catalog: &Catalog,
    folder: &Path,
    view: View<'_>,
) -> Result<(), WorkspaceError> {
    let path = folder.join(LOCK_FILE);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        read => read.map_err(|error| WorkspaceError::file(&path, error))?,
    };
    let check =
        check_lock(catalog, &bytes, view).map_err(|error| WorkspaceError::file(&path, error))?;
    let lock = Location::new("", LOCK_FILE, 0);

    // The first entry of a URN is the workspace's own.
    let entries = catalog.messages.iter().rev();
    let entries: HashMap<_, _> = entries.map(|each| (&each.urn, each)).collect();
    report.add(check.diff.breaking().map(|finding| {
        let site = match entries.get(&finding.urn) {
            Some(entry) => entry.site(),
            None => Site::new(format!("`{}` is recorded here", finding.message), &lock),
        };
        let mut why = finding.harm();
        why.push(finding.order());
        let mut fix = format!(
            "{}\nif the change is meant, accept it: `nb lock --accept-breaking`",
            finding.fix()
        );
        if finding.change == ChangeKind::MessageRemoved && matches!(view, View::Packages(_)) {
            fix += "\nif a test only cannot see it (in a main.rs, or behind a feature), use `catalog_test!(partial)`";
        }
        breaking_change::RULE
            .violation(&finding.urn, finding.headline())
            .sites([site])
            .why(why.join("\n"))
            .fix(fix)
    }));
    if check.is_behind && !check.diff.is_breaking() {
        report.add([outdated_lock::RULE
            .violation(LOCK_FILE, format!("{LOCK_FILE} is behind the code"))
            .why("a message or field that was never locked is not protected")
            .fix("run `nb lock`, and commit the file")]);
    }
    Ok(())
}
