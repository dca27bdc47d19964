//! Checks a JSON value against a plan. This tells the variants of an untagged enum apart, and finds
//! the bad field where serde has lost track of it. It decides whether a message is read only
//! where serde would hide an error.

use super::score::Score;
use super::select::{Guide, Json, MAX_HOPS};
use super::{Node, NodeId, Object, ROOT};
use crate::wire::problem::{Problem, abridged};
use crate::wire::scan::{Scanner, scalar_text};
use crate::wire::spelling::{self, Found, Name};
use crate::wire::{decimal, forms};

// What C# sends by default, and a Rust type does not take by default.
const FIX_MISSING: &str = "if its sender leaves out default values, give it `#[serde(default)]`";
const FIX_NULL_FIELD: &str = "to take null, make it an `Option` or give it `#[serde(default)]`";
const FIX_NULL: &str = "to take null, make it an `Option`";
const FIX_ZERO: &str =
    "C# sends 0 for an enum that was never set: add a variant `= 0`, or one with `#[serde(other)]`";
const FIX_BYTES: &str = "C# sends a `byte[]` as base64: make it a `nimbus_core::wire::Base64`";

impl Guide {
    /// The first thing in `body` that the plan does not allow.
    pub(in crate::wire) fn diagnose(&mut self, body: &str) -> Option<Problem> {
        self.check(ROOT, body).err()
    }

    pub(in crate::wire) fn check(&mut self, id: NodeId, value: &str) -> Result<(), Problem> {
        self.fit(id, &Json::new(value), 0).map(drop)
    }

    pub(super) fn fit(
        &mut self,
        id: NodeId,
        json: &Json<'_>,
        hops: usize,
    ) -> Result<Score, Problem> {
        let text = json.text;
        match self.plan.node(id) {
            _ if hops > MAX_HOPS => Err(Problem::new("the type contains itself")),
            Node::Any | Node::Custom(_) => Ok(Score::default()),
            Node::Nullable(_) if text == "null" => Ok(Score::default()),
            Node::Same(inner) | Node::Nullable(inner) => self.fit(*inner, json, hops + 1),
            Node::Union { branches, other } => match self.choose(branches, *other, json, hops) {
                Some(branch) if Some(branch) == *other => Ok(Score::default()),
                Some(branch) => self.verdict(branch, json, hops + 1),
                None => Err(self.no_variant(branches, json)),
            },
            Node::List { leading, rest } if text.starts_with('[') => {
                self.fit_list(leading, *rest, text)
            }
            Node::Object(object) if text.starts_with('{') && object.parts.is_empty() => {
                self.fit_object(object, json)
            }
            Node::Object(object) if text.starts_with('{') => {
                let merged = self.merged(object, json, hops);
                let score = self.fit_object(&merged, json)?;
                for &part in &object.parts {
                    if let Node::Union { branches, other } = self.plan.node(part)
                        && self.choose(branches, *other, json, hops + 1).is_none()
                    {
                        return Err(self.no_variant(branches, json));
                    }
                }
                Ok(score)
            }
            Node::List { rest, .. } if text.starts_with('"') && self.is_byte(*rest) => {
                Err(mismatch("an array", text).with_fix(FIX_BYTES))
            }
            node if text == "null" => fit_scalar(node, text).map_err(|it| it.with_fix(FIX_NULL)),
            node => fit_scalar(node, text),
        }
    }

    fn is_byte(&self, id: NodeId) -> bool {
        matches!(self.plan.node(id), Node::Integer { min: 0, max: 255 })
    }

    fn fit_list(&mut self, leading: &[NodeId], rest: NodeId, text: &str) -> Result<Score, Problem> {
        let (mut score, mut length) = (Score::default(), 0);
        for (index, item) in Scanner::new(text).items().enumerate() {
            let node = leading.get(index).copied().unwrap_or(rest);
            let fit = self.fit(node, &Json::new(item), 0);
            score.add(fit.map_err(|problem| problem.at(index))?);
            length += 1;
        }
        if !leading.is_empty() && length != leading.len() {
            let wanted = leading.len();
            return Err(Problem::new(format_args!(
                "expected {wanted} items, found {length}"
            )));
        }
        Ok(score)
    }

    fn fit_object(&mut self, object: &Object, json: &Json<'_>) -> Result<Score, Problem> {
        let mut required = object.fields.iter().filter(|field| field.required);
        if let Some(missing) = required.find(|field| json.member(field).is_none()) {
            let problem = Problem::new("this required field is missing").with_fix(FIX_MISSING);
            return Err(problem.under(missing.name.own));
        }
        let mut score = Score::default();
        for (key, value) in &json.members {
            let found = object.find(key);
            let node = match found.position().map(|position| &object.fields[position]) {
                Some(field) => {
                    score.known += 1;
                    score.respelled |= matches!(found, Found::Respelled(_));
                    if *value == "null" && !field.required {
                        continue;
                    }
                    field.node
                }
                None if object.closed => return Err(Problem::new("unknown field").under(key)),
                None => {
                    self.fit_key(object.keys, key)
                        .map_err(|problem| problem.under(key))?;
                    object.values
                }
            };
            let mut fit = self.fit(node, &Json::new(value), 0);
            if *value == "null" && found.position().is_some() {
                fit = fit.map_err(|problem| problem.with_fix(FIX_NULL_FIELD));
            }
            score.add(fit.map_err(|problem| problem.under(key))?);
        }
        Ok(score)
    }

    fn fit_key(&self, id: NodeId, key: &str) -> Result<Score, Problem> {
        match self.plan.node(id) {
            Node::Any => Ok(Score::default()),
            node @ Node::Integer { .. } => fit_scalar(node, key),
            node @ Node::Bool => fit_scalar(node, &key.to_ascii_lowercase()),
            node => fit_scalar(node, &serde_json::Value::from(key).to_string()),
        }
    }

    fn no_variant(&self, branches: &[NodeId], json: &Json<'_>) -> Problem {
        let tags = branches
            .iter()
            .filter_map(|&branch| match self.plan.node(branch) {
                Node::Object(object) => object.fields.iter().find(|field| field.is_tag),
                _ => None,
            });
        let Some(tag) = tags.clone().next() else {
            return Problem::new(format_args!(
                "{} fits none of the variants",
                found(json.text)
            ));
        };
        let names = tags.flat_map(|tag| match self.plan.node(tag.node) {
            Node::Names(names) => names.as_slice(),
            _ => &[],
        });
        let expected = one_of(names);
        match json.member(tag) {
            Some((key, name)) => mismatch(&expected, name).under(key),
            None if json.text.starts_with('{') => {
                let reason = format_args!("this required field is missing; expected {expected}");
                Problem::new(reason).under(tag.name.own)
            }
            None => mismatch("an object", json.text),
        }
    }
}

fn fit_scalar(node: &Node, text: &str) -> Result<Score, Problem> {
    let string = text.starts_with('"').then(|| scalar_text(text)).flatten();
    let is_number = text.starts_with(|c: char| c == '-' || c.is_ascii_digit());
    let expect = |fits: bool, expected: &str| match fits {
        true => Ok(Score::default()),
        false => Err(mismatch(expected, text)),
    };
    match (node, string) {
        (Node::Null, _) => expect(text == "null", "null"),
        (Node::Bool, _) => expect(matches!(text, "true" | "false"), "true or false"),
        (&Node::Integer { min, max }, _) => match (text.parse::<u128>(), text.parse::<i128>()) {
            (Ok(number), _) if number <= max => Ok(Score::default()),
            (Err(_), Ok(number)) if number >= min => Ok(Score::default()),
            _ => Err(mismatch(
                &format!("a whole number from {min} to {max}"),
                text,
            )),
        },
        (Node::Float { .. }, _) => expect(is_number, "a number"),
        (Node::Decimal, string) if is_number || string.is_some() => {
            match decimal::exact(string.as_deref().unwrap_or(text)) {
                Ok(_) => Ok(Score::default()),
                Err(reason) => Err(Problem::new(format_args!("{text} {reason}"))),
            }
        }
        (Node::Decimal, _) => expect(false, "a decimal"),
        (Node::Text(format), Some(string)) if format.accepts(&string) => {
            Ok(Score::scalar(format.for_reading(&string)?.is_some()))
        }
        (Node::Text(format), _) => expect(false, format.expectation()),
        (Node::Names(names), string) => {
            match string.map(|string| spelling::find(names.iter().copied(), &string)) {
                Some(Found::Exact(_)) => Ok(Score::scalar(false)),
                Some(Found::Respelled(_)) => Ok(Score::scalar(true)),
                _ => Err(mismatch(&one_of(names.iter()), text)),
            }
        }
        (Node::Enumeration { values, open }, string) => {
            let names = values.iter().map(|(name, _)| *name);
            let named = string
                .as_ref()
                .and_then(|name| spelling::find(names, name).position());
            let number = string.as_deref().unwrap_or(text).parse::<i128>().ok();
            if named.is_some()
                || values.iter().any(|(_, own)| Some(*own) == number)
                || (*open && (string.is_some() || number.is_some()))
            {
                return Ok(Score::default());
            }
            let known = values.iter().map(|(name, number)| (name.own, *number));
            let problem = Problem::new(forms::undefined_value("the enum", &found(text), known));
            Err(match number {
                Some(0) => problem.with_fix(FIX_ZERO),
                _ => problem,
            })
        }
        (Node::List { .. }, _) => expect(false, "an array"),
        _ => expect(false, "an object"),
    }
}

fn one_of<'a>(names: impl Iterator<Item = &'a Name>) -> String {
    let names: Vec<_> = names.map(|name| format!("{:?}", name.own)).collect();
    names.join(" or ")
}

fn mismatch(expected: &str, text: &str) -> Problem {
    Problem::new(format_args!("expected {expected}, found {}", found(text)))
}

fn found(text: &str) -> String {
    match text.as_bytes().first() {
        Some(b'{') => "an object".to_owned(),
        Some(b'[') => "an array".to_owned(),
        _ => abridged(text, 80),
    }
}
