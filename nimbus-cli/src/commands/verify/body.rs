//! Checks a body against a shape, as leniently as the bus reads, and goes on after a mismatch.

use std::collections::HashMap;

use nimbus_core::__tooling::schema::{Mode, Scalar, Shape, Type, fold};
use serde::Serialize;

use super::json::{self, shown, under};
use super::scalar;

/// More types inside one another than any envelope has levels: only a type that contains itself
/// with no JSON in between gets there.
const MAX_DEPTH: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Severity {
    /// A consumer cannot read the message.
    Error,
    /// It is read, but something in it is ignored, or could not be checked.
    Warning,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Finding {
    pub severity: Severity,
    pub path: String,
    pub reason: String,
}

/// All that is wrong with `body`, with paths from the envelope's root.
pub(crate) fn check_body(shape: &Shape, body: &str) -> Vec<Finding> {
    let mut checker = Checker {
        shape,
        findings: Vec::new(),
        choices: HashMap::new(),
        depth: 0,
        is_buffered: false,
    };
    checker.value(&shape.root, body, "$.message");
    checker.findings
}

pub(super) struct Checker<'a> {
    pub(super) shape: &'a Shape,
    pub(super) findings: Vec<Finding>,
    /// What each untagged enum made of the value at each path. Without it, nested ones would take
    /// exponential time.
    pub(super) choices: HashMap<(usize, String), Vec<Finding>>,
    pub(super) depth: usize,
    /// Whether serde reads the value at hand from a buffer of its own.
    is_buffered: bool,
}

impl Checker<'_> {
    pub(super) fn error(&mut self, path: &str, reason: impl Into<String>) {
        self.findings
            .push(Finding::new(Severity::Error, path, reason));
    }

    pub(super) fn warning(&mut self, path: &str, reason: impl Into<String>) {
        self.findings
            .push(Finding::new(Severity::Warning, path, reason));
    }

    pub(super) fn expected(&mut self, what: &str, json: &str, path: &str) {
        self.error(path, format!("expected {what}, found {}", shown(json)));
    }

    /// What `check` finds, kept apart from the rest.
    pub(super) fn trial(&mut self, check: impl FnOnce(&mut Self)) -> Vec<Finding> {
        let start = self.findings.len();
        check(self);
        self.findings.split_off(start)
    }

    pub(super) fn nested(&mut self, path: &str, check: impl FnOnce(&mut Self)) {
        if self.depth == MAX_DEPTH {
            return self.error(path, "the contract's type contains itself");
        }
        self.depth += 1;
        check(self);
        self.depth -= 1;
    }

    pub(super) fn buffered_if(&mut self, condition: bool, check: impl FnOnce(&mut Self)) {
        let outside = self.is_buffered;
        self.is_buffered |= condition;
        check(self);
        self.is_buffered = outside;
    }

    pub(super) fn value(&mut self, ty: &Type, json: &str, path: &str) {
        let shape = self.shape;
        match shape.resolve(ty, Mode::Read) {
            Some(ty) => self.nested(path, |checker| checker.resolved(ty, json, path)),
            None => self.warning(path, format!("not checked: `{ty}` is not defined")),
        }
    }

    fn resolved(&mut self, ty: &Type, json: &str, path: &str) {
        match ty {
            Type::Scalar(Scalar::I128 | Scalar::U128) if self.is_buffered => {
                let reason = "Rust reads no 128-bit integer under `flatten` or in this kind of \
                              enum; the contract must change";
                self.error(path, reason);
            }
            Type::Scalar(kind) if scalar::is_read(*kind, json) => {}
            Type::Scalar(kind) => self.expected(&scalar::expectation(*kind), json, path),
            Type::Option(_) if json == "null" => {}
            Type::Option(inner) => self.value(inner, json, path),
            Type::List(item) | Type::Set(item) => self.items(|_| Some(item), None, json, path),
            Type::Array { item, len } => self.items(|_| Some(item), Some(*len), json, path),
            Type::Tuple(items) => {
                self.items(
                    |index| items.get(index),
                    Some(items.len() as u64),
                    json,
                    path,
                );
            }
            Type::Limited { of, limits } => {
                self.value(of, json, path);
                // Of all limits, the reader enforces only that of the `NonZero` types.
                let excludes_zero = limits.contains_key("not")
                    || limits.get("minimum").is_some_and(|least| least == 1);
                if excludes_zero && json == "0" {
                    self.expected("a number other than 0", json, path);
                }
            }
            Type::Formatted(format) if json.starts_with('"') => {
                self.warning(path, format!("not checked: the format `{format}`"));
            }
            Type::Formatted(_) => self.expected("a string", json, path),
            Type::Unknown(_) | Type::Named(_) | Type::Split { .. } => {
                self.warning(path, format!("not checked: {ty}"));
            }
            Type::Enum(choice) => self.buffered_if(choice.is_buffered(), |checker| {
                checker.variant(choice, json, path)
            }),
            Type::Map { .. } | Type::Struct(_) => match json::members(json) {
                Some(members) => self.object(ty, members, path),
                None => self.expected("an object", json, path),
            },
        }
    }

    fn items<'t>(
        &mut self,
        type_at: impl Fn(usize) -> Option<&'t Type>,
        length: Option<u64>,
        json: &str,
        path: &str,
    ) {
        let Some(items) = json::items(json) else {
            return self.expected("an array", json, path);
        };
        if let Some(length) = length.filter(|length| *length != items.len() as u64) {
            self.error(
                path,
                format!("expected {length} items, found {}", items.len()),
            );
        }
        for (index, item) in items.into_iter().enumerate() {
            if let Some(ty) = type_at(index) {
                self.value(ty, item, &format!("{path}[{index}]"));
            }
        }
    }

    /// One entry of a map. A key is a string, even where it holds a number.
    pub(super) fn entry(&mut self, types: (&Type, &Type), entry: &json::Member, path: &str) {
        let (key, value) = entry;
        let path = under(path, key);
        let as_json = match self.shape.resolve(types.0, Mode::Read) {
            Some(Type::Scalar(Scalar::Bool)) => key.to_ascii_lowercase(),
            Some(Type::Scalar(kind)) if kind.range().is_some() => (key.parse::<i128>())
                .map(|number| number.to_string())
                .or_else(|_| key.parse::<u128>().map(|number| number.to_string()))
                .unwrap_or_else(|_| json::quoted(key)),
            _ => json::quoted(key),
        };
        let about_key = self.trial(|checker| checker.value(types.0, &as_json, &path));
        self.findings
            .extend(about_key.into_iter().map(|finding| Finding {
                reason: format!("as a key, {}", finding.reason),
                ..finding
            }));
        self.value(types.1, value, &path);
    }
}

impl Finding {
    pub(super) fn new(severity: Severity, path: &str, reason: impl Into<String>) -> Self {
        Self {
            severity,
            path: path.to_owned(),
            reason: reason.into(),
        }
    }

    pub(crate) fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// The candidates that answer to `text`: the one that is spelled so, or else all that differ from it
/// only in letter case, underscores and hyphens.
pub(super) fn answering<'c, T, N: Iterator<Item = &'c String>>(
    candidates: impl Iterator<Item = &'c T> + Clone,
    names: impl Fn(&'c T) -> N,
    text: &str,
) -> Vec<&'c T> {
    let is_exact = |each: &&'c T| names(each).any(|name| name == text);
    if let Some(exact) = candidates.clone().find(is_exact) {
        return vec![exact];
    }
    let text = fold(text);
    let is_similar = |each: &&'c T| names(each).any(|name| fold(name) == text);
    candidates.filter(is_similar).collect()
}
