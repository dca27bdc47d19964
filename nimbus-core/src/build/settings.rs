//! `[workspace.metadata.nimbus]` and `[package.metadata.nimbus]`.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{error::WorkspaceError, package::Package};
use crate::catalog::{Report, Rule, Severity};

/// What a workspace's manifests tell the gates.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct Settings {
    /// Packages that are not a part of the system.
    pub(crate) exclude: BTreeSet<String>,
    /// Packages that the build step and the test need not link.
    pub(crate) leave_to_nb: BTreeSet<String>,
    /// Those of them that say that they have no message, endpoint or handler.
    pub(crate) declare_nothing: BTreeSet<String>,
    pub allow: Vec<&'static Rule>,
    pub deny: Vec<&'static Rule>,
}

#[derive(Default, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    rename_all = "kebab-case",
    expecting = "a table"
)]
struct WorkspaceTable {
    exclude: BTreeSet<String>,
    leave_to_nb: BTreeSet<String>,
    allow: Vec<String>,
    deny: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    rename_all = "kebab-case",
    expecting = "a table"
)]
struct PackageTable {
    exclude: bool,
    leave_to_nb: bool,
    declares_nothing: bool,
}

impl Settings {
    pub(super) fn read(
        manifest: &Path,
        members: &[Package],
        metadata: &Value,
    ) -> Result<Self, WorkspaceError> {
        let in_workspace = |problem| WorkspaceError::Settings {
            table: "workspace",
            manifest: manifest.to_owned(),
            problem,
        };
        let table: WorkspaceTable = nimbus_table(metadata).map_err(in_workspace)?;
        let mut settings = Self {
            exclude: table.exclude,
            leave_to_nb: table.leave_to_nb,
            declare_nothing: BTreeSet::new(),
            allow: Self::advice(&table.allow).map_err(in_workspace)?,
            deny: Self::advice(&table.deny).map_err(in_workspace)?,
        };
        let mut known = BTreeSet::new();
        for member in members {
            known.insert(&member.name);
            known.extend(member.dependencies.iter().map(|each| &each.name));
            let table: PackageTable =
                nimbus_table(&member.metadata).map_err(|problem| WorkspaceError::Settings {
                    table: "package",
                    manifest: member.manifest_path.clone(),
                    problem,
                })?;
            if table.exclude {
                settings.exclude.insert(member.name.clone());
            }
            if table.declares_nothing {
                settings.declare_nothing.insert(member.name.clone());
            }
            if table.leave_to_nb || table.declares_nothing {
                settings.leave_to_nb.insert(member.name.clone());
            }
        }
        // A stale name would hide the next package that is given it.
        let mut named = settings.exclude.iter().chain(&settings.leave_to_nb);
        if let Some(name) = named.find(|name| !known.contains(name)) {
            return Err(in_workspace(format!(
                "`{name}` is not the name of a member or of a member's dependency"
            )));
        }
        Ok(settings)
    }

    /// The advice that these ids name. `advice` names all of it.
    pub fn advice(ids: &[impl AsRef<str>]) -> Result<Vec<&'static Rule>, String> {
        let mut rules = Vec::new();
        for id in ids.iter().map(AsRef::as_ref) {
            match Rule::find(id) {
                Some(rule) if rule.severity == Severity::Advice => rules.push(rule),
                _ if id == "advice" => rules.extend(Rule::advice()),
                _ => {
                    let ids = Rule::advice_ids();
                    return Err(format!(
                        "`{id}` is not advice; write {ids}, or `advice` for all of it"
                    ));
                }
            }
        }
        Ok(rules)
    }

    /// Drops the advice that is allowed, and makes errors of the rest that is denied.
    pub fn apply(&self, report: &mut Report) {
        self.allow.iter().for_each(|rule| report.allow(rule));
        self.deny.iter().for_each(|rule| report.deny(rule));
    }
}

fn nimbus_table<T: DeserializeOwned + Default>(metadata: &Value) -> Result<T, String> {
    let table = metadata.get("nimbus").map(T::deserialize).transpose();
    table
        .map(Option::unwrap_or_default)
        .map_err(|error| error.to_string())
}
