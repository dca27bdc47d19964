use std::collections::{BTreeSet, HashMap};

use super::{Index, Rule, Severity, Violation, duplicate_urn::is_rebuilt, reading::Readings};
use crate::catalog::{MessageEntry, index::ContractId};

pub(super) static RULE: Rule = Rule {
    id: "incompatible-contract",
    severity: Severity::Error,
    summary: "Two repositories declare one contract in ways that do not fit together.",
    explanation: "\
Each repository may have its own type for a contract, but the types must agree on the kind, topic,
bases, session key and reply, and every consumer must be able to read what every sender writes.

A consumer's type may leave out fields that it does not need. A repository counts as a consumer if
it has a handler for the message, and as a sender if it has none or lists the message in a
`produces(...)`. Where that leaves no consumer or no sender, every repository counts as one.

Change one type to match, or share one contracts crate.",
    check: Some(check),
};

/// The repositories in which something is done with a contract.
type Origins<'a> = HashMap<ContractId, BTreeSet<&'a Option<String>>>;

fn check(index: &Index<'_>, found: &mut Vec<Violation>) {
    if index.contracts.iter().all(|each| each.others.is_empty()) {
        return;
    }
    let (consuming, producing) = origins(index);
    let mut readings = Readings::default();
    for (id, contract) in index.contracts.iter().enumerate() {
        // A fault is listed where it is consumed, so no copy of it is a sender's.
        if contract.others.is_empty() || contract.entry.is_fault() {
            continue;
        }
        let copies: Vec<_> = contract.entries().collect();
        // A repository with no copy here had one that equals another's: it could be any.
        let uses = |origins: &Origins<'_>, copy: &MessageEntry| {
            origins.get(&id).into_iter().flatten().any(|&origin| {
                *origin == copy.location.origin
                    || copies.iter().all(|each| each.location.origin != *origin)
            })
        };
        let readers = those_or_all(&copies, |copy| uses(&consuming, copy));
        let writers = those_or_all(&copies, |copy| {
            uses(&producing, copy) || !uses(&consuming, copy)
        });
        for (writer, reader) in writers
            .iter()
            .flat_map(|&w| readers.iter().map(move |&r| (w, r)))
        {
            let is_copy =
                writer.location.origin != reader.location.origin || is_rebuilt(writer, reader);
            if !is_copy || std::ptr::eq(writer, reader) {
                continue;
            }
            let problems = problems(writer, reader, &mut readings);
            if problems.is_empty() {
                continue;
            }
            let message = format!("two declarations of `{}` do not fit together", writer.name);
            found.push(
                RULE.violation(&writer.urn, message)
                    .sites([writer.site().and(" is the writer")])
                    .sites([reader.site().and(" is the reader")])
                    .why(format!(
                        "messages would be lost, refused or misread:\n{}",
                        problems.join("\n")
                    ))
                    .fix("change one to match the other, or share one contracts crate"),
            );
        }
    }
}

fn origins<'a>(index: &Index<'a>) -> (Origins<'a>, Origins<'a>) {
    let note = |origins: &mut Origins<'a>, urns: &[String], origin| {
        for id in urns.iter().filter_map(|urn| index.find(urn)) {
            origins.entry(id).or_default().insert(origin);
        }
    };
    let (mut consuming, mut producing) = (Origins::new(), Origins::new());
    for handler in &index.catalog.consumers {
        note(&mut consuming, &handler.consumes, &handler.location.origin);
        note(&mut producing, &handler.produces, &handler.location.origin);
    }
    for endpoint in index.catalog.endpoints.iter().filter(|each| !each.external) {
        note(
            &mut producing,
            &endpoint.produces,
            &endpoint.location.origin,
        );
    }
    (consuming, producing)
}

fn those_or_all<'a>(
    copies: &[&'a MessageEntry],
    is_one: impl Fn(&MessageEntry) -> bool,
) -> Vec<&'a MessageEntry> {
    let those: Vec<_> = copies.iter().copied().filter(|copy| is_one(copy)).collect();
    if those.is_empty() {
        copies.to_vec()
    } else {
        those
    }
}

fn problems(writer: &MessageEntry, reader: &MessageEntry, readings: &mut Readings) -> Vec<String> {
    let mut problems = Vec::new();
    let mut compare = |what: &str, written: &str, read: &str, same: bool| {
        if !same {
            problems.push(format!(
                "the writer's {what} is `{written}`, and the reader's is `{read}`"
            ));
        }
    };
    let kinds = (writer.kind.to_string(), reader.kind.to_string());
    compare("kind", &kinds.0, &kinds.1, writer.kind == reader.kind);
    compare(
        "topic",
        &writer.topic,
        &reader.topic,
        writer.topic == reader.topic,
    );
    if let (Some(written), Some(read)) = (&writer.session_key, &reader.session_key) {
        compare(
            "session key",
            written,
            read,
            written.eq_ignore_ascii_case(read),
        );
    }
    // The reply goes the other way.
    let mut reply_problems = Vec::new();
    if writer.reply.is_some() {
        let awaited = Vec::from_iter(writer.replies().map(|reply| &*reply.urn)).join(" | ");
        compare("reply", &awaited, "none", reader.reply.is_some());
        for given in reader.replies() {
            let urn = given.urn.to_lowercase();
            let same = writer.replies().find(|own| own.urn.to_lowercase() == urn);
            compare("reply", &awaited, &given.urn, same.is_some());
            if let Some(same) = same {
                reply_problems.extend(readings.problems(&given.schema, &same.schema));
            }
        }
    }
    for base in &reader.bases {
        if !writer
            .bases
            .iter()
            .any(|each| each.to_lowercase() == base.to_lowercase())
        {
            problems.push(format!(
                "the writer lacks the base `{base}`, whose consumers would miss it"
            ));
        }
    }
    problems.extend(readings.problems(&writer.schema, &reader.schema));
    let in_reply = |problem| format!("in the reply, where the two swap roles: {problem}");
    problems.extend(reply_problems.into_iter().map(in_reply));
    problems
}
