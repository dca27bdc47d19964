//! Follows a plan through one JSON text: which variant a value is, and so which fields it has.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::score::Score;
use super::{ANY, Field, Node, NodeId, Object, Plan};
use crate::wire::problem::Problem;
use crate::wire::scan::Scanner;
use crate::wire::spelling;

/// How many nodes may stand for one value in a row. Only a type that contains itself with no JSON
/// in between has more, and serde cannot read such a type either.
pub(super) const MAX_HOPS: usize = 24;

/// A JSON value, with an object's members listed once for all the variants that are tried on it.
pub(super) struct Json<'a> {
    pub(super) text: &'a str,
    pub(super) members: Vec<(Cow<'a, str>, &'a str)>,
}

impl<'a> Json<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let members = Scanner::new(text).members().collect();
        Self { text, members }
    }

    fn next_in(scanner: &Scanner<'a>) -> Self {
        Self::new(scanner.clone().value().unwrap_or_default())
    }

    pub(super) fn member(&self, field: &Field) -> Option<&(Cow<'a, str>, &'a str)> {
        let names = || std::iter::once(field.name);
        let exact = self.members.iter().find(|(key, _)| field.name.is(key));
        let similar =
            |(key, _): &&(Cow<'_, str>, _)| spelling::find(names(), key).position().is_some();
        exact.or_else(|| self.members.iter().find(similar))
    }
}

#[derive(Debug)]
pub(in crate::wire) struct Guide {
    pub(in crate::wire) plan: &'static Plan,
    /// How each branch fitted each value. Without it, nested unions would take exponential time.
    verdicts: BTreeMap<(NodeId, usize), Result<Score, Problem>>,
    /// Whether the last union's choice came after a branch that would take any string.
    pub(in crate::wire) passed_text: bool,
}

impl Guide {
    pub(in crate::wire) fn new(plan: &'static Plan) -> Self {
        Self {
            plan,
            verdicts: BTreeMap::new(),
            passed_text: false,
        }
    }

    /// The node for the value that `scanner` is at, past references, options and unions.
    #[inline]
    pub(in crate::wire) fn resolve(&mut self, id: NodeId, scanner: &Scanner<'_>) -> &'static Node {
        self.passed_text = false;
        match self.plan.node(id) {
            Node::Same(_) | Node::Nullable(_) | Node::Custom(_) | Node::Union { .. } => {
                self.follow(id, scanner)
            }
            node => node,
        }
    }

    fn follow(&mut self, mut id: NodeId, scanner: &Scanner<'_>) -> &'static Node {
        let plan = self.plan;
        let first = scanner.clone().peek();
        let mut passed_text = false;
        for _ in 0..MAX_HOPS {
            id = match plan.node(id) {
                Node::Nullable(_) if first == Some(b'n') => ANY,
                // A codec is given scalars as they were sent.
                Node::Custom(_) if !matches!(first, Some(b'{' | b'[')) => ANY,
                Node::Same(inner) | Node::Nullable(inner) | Node::Custom(inner) => *inner,
                Node::Union { branches, other } => {
                    let chosen = self.choose(branches, *other, &Json::next_in(scanner), 0);
                    let mut earlier = branches.iter().take_while(|&&id| Some(id) != chosen);
                    passed_text |=
                        earlier.any(|&id| self.fit(id, &Json::new("\"0.5\""), 0).is_ok());
                    chosen.unwrap_or(ANY)
                }
                node => {
                    self.passed_text = passed_text;
                    return node;
                }
            };
        }
        plan.node(ANY)
    }

    /// The fields of the object that `scanner` is at, with those of its flattened variants.
    #[inline]
    pub(in crate::wire) fn layout(
        &mut self,
        object: &'static Object,
        scanner: &Scanner<'_>,
    ) -> Cow<'static, Object> {
        if object.parts.is_empty() {
            return Cow::Borrowed(object);
        }
        Cow::Owned(self.merged(object, &Json::next_in(scanner), 0))
    }

    pub(super) fn merged(&mut self, object: &Object, json: &Json<'_>, hops: usize) -> Object {
        let mut merged = object.clone();
        let mut parts = std::mem::take(&mut merged.parts);
        let mut budget = MAX_HOPS * (parts.len() + 1);
        while let Some(part) = parts.pop().filter(|_| budget > 0) {
            budget -= 1;
            match self.plan.node(part) {
                Node::Same(inner) | Node::Nullable(inner) => parts.push(*inner),
                Node::Union { branches, other } => {
                    parts.extend(self.choose(branches, *other, json, hops + 1));
                }
                Node::Object(inner) => {
                    for field in &inner.fields {
                        if !merged.fields.iter().any(|f| f.name.own == field.name.own) {
                            merged.fields.push(*field);
                        }
                    }
                    if merged.values == ANY {
                        merged.values = inner.values;
                    }
                    parts.extend(&inner.parts);
                }
                _ => {}
            }
        }
        merged
    }

    /// The branch that `json` is meant as, even if something is wrong further in.
    pub(super) fn choose(
        &mut self,
        branches: &[NodeId],
        other: Option<NodeId>,
        json: &Json<'_>,
        hops: usize,
    ) -> Option<NodeId> {
        let mut candidates = branches.to_vec();
        candidates.retain(|&branch| self.admits(branch, json, hops + 1));
        match candidates[..] {
            [] => return other.or_else(|| self.with_numeric_tag(branches, json)),
            [only] => return Some(only),
            _ => {}
        }

        // Like serde, take the first that fits; but one that fits as spelled beats one that only
        // fits when respelled, unless it would ignore more of the keys.
        let mut best: Option<(NodeId, Score)> = None;
        for &branch in &candidates {
            let Ok(score) = self.verdict(branch, json, hops + 1) else {
                continue;
            };
            if best.is_none_or(|(_, best)| !score.respelled && score.known >= best.known) {
                best = Some((branch, score));
                if !score.respelled {
                    break;
                }
            }
        }
        best.map(|(branch, _)| branch).or_else(|| {
            candidates.retain(|&branch| match self.plan.node(branch) {
                Node::Object(object) => (object.fields.iter())
                    .all(|field| !field.required || json.member(field).is_some()),
                _ => true,
            });
            (candidates.len() == 1).then(|| candidates[0])
        })
    }

    /// A branch whose tag `json` has as a number. The reader then refuses the tag, which serde
    /// would take for the position of a variant.
    fn with_numeric_tag(&self, branches: &[NodeId], json: &Json<'_>) -> Option<NodeId> {
        let is_numeric = |tag: &Field| {
            (json.member(tag))
                .is_some_and(|(_, name)| name.starts_with(|c: char| c.is_ascii_digit()))
        };
        branches.iter().copied().find(|&branch| {
            matches!(self.plan.node(branch), Node::Object(object)
                if object.fields.iter().any(|field| field.is_tag && is_numeric(field)))
        })
    }

    /// Whether `json` is of the node's kind and has its tag, without looking further in.
    fn admits(&mut self, id: NodeId, json: &Json<'_>, hops: usize) -> bool {
        match self.plan.node(id) {
            _ if hops > MAX_HOPS => false,
            Node::Nullable(_) if json.text == "null" => true,
            Node::Same(inner) | Node::Nullable(inner) => self.admits(*inner, json, hops + 1),
            Node::Union { branches, other } => {
                other.is_some() || branches.iter().any(|&id| self.admits(id, json, hops + 1))
            }
            Node::List { .. } => json.text.starts_with('['),
            Node::Object(object) => {
                let mut tags = object.fields.iter().filter(|f| f.is_tag && f.required);
                json.text.starts_with('{')
                    && tags.all(|tag| {
                        (json.member(tag)).is_some_and(|(_, name)| {
                            self.fit(tag.node, &Json::new(name), 0).is_ok()
                        })
                    })
            }
            _ => self.fit(id, json, hops).is_ok(),
        }
    }

    pub(super) fn verdict(
        &mut self,
        id: NodeId,
        json: &Json<'_>,
        hops: usize,
    ) -> Result<Score, Problem> {
        // Something this short is quicker to check again than to remember.
        if json.text.len() <= 16 || !json.text.starts_with(['{', '[']) {
            return self.fit(id, json, hops);
        }
        let key = (id, json.text.as_ptr().addr());
        if let Some(verdict) = self.verdicts.get(&key) {
            return verdict.clone();
        }
        let verdict = self.fit(id, json, hops);
        self.verdicts.insert(key, verdict.clone());
        verdict
    }

    /// Whether null is a value of the node's type, rather than a way to say "absent".
    pub(in crate::wire) fn takes_null(&mut self, id: NodeId) -> bool {
        match self.plan.node(id) {
            Node::Custom(_) => false,
            Node::Nullable(_) => true,
            _ => self.fit(id, &Json::new("null"), 0).is_ok(),
        }
    }
}
