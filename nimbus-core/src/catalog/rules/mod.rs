//! The rules: a file each, and the list of them all.

mod ambiguous_endpoint;
mod ambiguous_session_key;
mod base_cycle;
pub(crate) mod breaking_change;
mod duplicate_endpoint;
mod duplicate_topic;
mod duplicate_urn;
mod empty_catalog;
mod event_implements_command;
mod external_mismatch;
mod imperative_event;
mod incompatible_contract;
mod invalid_session_key;
mod lossy_contract;
mod missing_handlers;
mod multiple_consumers;
mod multiple_hosts;
mod no_consumer;
pub(crate) mod outdated_lock;
mod past_tense_command;
mod reply_clash;
mod topic_is_endpoint;
mod unclear_hosting;
mod unconsumed_event;
pub(crate) mod unhosted_endpoint;
pub(crate) mod unhosted_handlers;
mod unknown_advice;
mod unknown_message;
mod unreadable_base;
mod unreadable_contract;
pub(crate) mod unseen_crate;
mod vague_name;

mod reading;
mod round_trip;
mod wording;

use serde::Serialize;

use super::{
    Catalog, MessageEntry, Report, Severity, Violation,
    index::{Contract, Index},
};

/// Something that a catalog must, or should, obey.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Rule {
    /// Its name in reports, which never changes.
    pub id: &'static str,
    /// Whether breaking it fails a gate, unless the user says otherwise.
    pub severity: Severity,
    /// What it finds, in one line.
    pub summary: &'static str,
    /// Why that matters and what to do, as Markdown.
    pub explanation: &'static str,
    /// `None` where a gate decides, from more than the catalog.
    #[serde(skip)]
    check: Option<fn(&Index<'_>, &mut Vec<Violation>)>,
}

static ALL: &[&Rule] = &[
    &no_consumer::RULE,
    &multiple_consumers::RULE,
    &duplicate_urn::RULE,
    &duplicate_topic::RULE,
    &duplicate_endpoint::RULE,
    &ambiguous_endpoint::RULE,
    &unhosted_endpoint::RULE,
    &missing_handlers::RULE,
    &multiple_hosts::RULE,
    &external_mismatch::RULE,
    &event_implements_command::RULE,
    &unreadable_base::RULE,
    &unreadable_contract::RULE,
    &base_cycle::RULE,
    &incompatible_contract::RULE,
    &topic_is_endpoint::RULE,
    &reply_clash::RULE,
    &invalid_session_key::RULE,
    &ambiguous_session_key::RULE,
    &unknown_message::RULE,
    &unknown_advice::RULE,
    &empty_catalog::RULE,
    &unseen_crate::RULE,
    &breaking_change::RULE,
    &past_tense_command::RULE,
    &imperative_event::RULE,
    &vague_name::RULE,
    &unconsumed_event::RULE,
    &lossy_contract::RULE,
    &unhosted_handlers::RULE,
    &unclear_hosting::RULE,
    &outdated_lock::RULE,
];

impl Rule {
    /// Every rule: errors, then advice.
    pub fn all() -> &'static [&'static Rule] {
        ALL
    }

    /// The rule with this id, written with `-` or `_`.
    pub fn find(id: &str) -> Option<&'static Rule> {
        let id = id.replace('_', "-");
        ALL.iter().copied().find(|rule| rule.id == id)
    }

    pub(crate) fn advice() -> impl Iterator<Item = &'static Rule> {
        let all = ALL.iter().copied();
        all.filter(|rule| rule.severity == Severity::Advice)
    }

    pub(crate) fn advice_ids() -> String {
        quoted(Self::advice().map(|rule| rule.id))
    }

    /// Whether this advice applies to a contract. A base is general on purpose and is seldom sent
    /// itself, and nobody chose a fault's name.
    fn advises(&self, contract: &Contract<'_>) -> bool {
        contract.children.is_empty()
            && !contract.entry.is_fault()
            && !contract.entries().any(|entry| self.is_allowed_on(entry))
    }

    fn is_allowed_on(&self, entry: &MessageEntry) -> bool {
        entry.allow.iter().any(|id| id.replace('_', "-") == self.id)
    }

    fn advice_on(&self, entry: &MessageEntry, message: String) -> Violation {
        self.violation(&entry.urn, message).sites([entry.site()])
    }

    /// The end of a fix: how to say that it is meant.
    fn opt_out(&self, entry: &MessageEntry) -> String {
        let id = self.id.replace('-', "_");
        format!("allow it: `#[{}(allow({id}))]`", entry.kind)
    }

    pub(crate) fn violation(&self, subject: &str, message: impl Into<String>) -> Violation {
        Violation {
            severity: self.severity,
            rule: self.id,
            subject: subject.to_owned(),
            message: message.into(),
            sites: Vec::new(),
            why: String::new(),
            fix: String::new(),
        }
    }
}

impl Report {
    /// Turns one rule's advice into errors.
    pub fn deny(&mut self, rule: &Rule) {
        for violation in &mut self.violations {
            if violation.rule == rule.id {
                violation.severity = Severity::Error;
            }
        }
        self.sort();
    }

    /// Drops one rule's advice, denied or not. A rule that is not advice cannot be allowed.
    pub fn allow(&mut self, rule: &Rule) {
        if rule.severity == Severity::Advice {
            self.violations.retain(|each| each.rule != rule.id);
        }
    }
}

impl Catalog {
    /// Runs every rule on what is meant to be a whole system.
    pub fn validate(&self) -> Report {
        run(&Index::new(self, false))
    }

    /// Runs the rules on one part of a system, where a message may have its consumer elsewhere.
    pub fn validate_partial(&self) -> Report {
        run(&Index::new(self, true))
    }
}

fn run(index: &Index<'_>) -> Report {
    let mut found = Vec::new();
    for check in ALL.iter().filter_map(|rule| rule.check) {
        check(index, &mut found);
    }
    let mut report = Report::default();
    report.add(found);
    report
}

/// `` `a`, `b` ``
fn quoted<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    names.join(", ")
}
