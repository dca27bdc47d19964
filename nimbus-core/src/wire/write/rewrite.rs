//! Puts decimals and dates, as their crates serialize them, into the form that the peers read.

use std::mem;

use crate::wire::decimal;
use crate::wire::lending::Loans;
use crate::wire::plan::{Guide, Node, NodeId, Plan, ROOT};
use crate::wire::problem::Problem;
use crate::wire::scan::Scanner;

const DIGITS_LOST: &str = "rust_decimal's `serde-float` feature is on in this build, and would round \
    this decimal; turn it off, or make the decimal a field of a `#[payload]` type that is not generic";

pub(super) fn portable(
    json: Vec<u8>,
    plan: &'static Plan,
    loans: Loans,
) -> Result<Vec<u8>, Problem> {
    let text = str::from_utf8(&json).map_err(Problem::new)?;
    let mut rewriter = Rewriter {
        text,
        scanner: Scanner::new(text),
        guide: Guide::new(plan),
        loans,
        out: Vec::new(),
        copied: 0,
    };
    rewriter.value(ROOT)?;
    let Rewriter {
        mut out, copied, ..
    } = rewriter;
    if copied == 0 {
        return Ok(json);
    }
    out.extend_from_slice(&json[copied..]);
    Ok(out)
}

struct Rewriter<'a> {
    text: &'a str,
    scanner: Scanner<'a>,
    guide: Guide,
    loans: Loans,
    /// The new text, which stands for the first `copied` bytes of the old.
    out: Vec<u8>,
    copied: usize,
}

impl Rewriter<'_> {
    fn value(&mut self, id: NodeId) -> Result<(), Problem> {
        let next = self.scanner.peek();
        let start = self.scanner.position();
        let mut first = true;
        match (self.guide.resolve(id, &self.scanner), next) {
            (Node::Object(object), Some(b'{')) => {
                let layout = self.guide.layout(object, &self.scanner);
                while let Some(key) = self.scanner.next_key(mem::take(&mut first))? {
                    let key = key.decode_lossy();
                    let field = layout.fields.iter().find(|field| field.name.own == key);
                    let node = field.map_or(layout.values, |field| field.node);
                    self.value(node).map_err(|problem| problem.under(&key))?;
                }
            }
            (Node::List { leading, rest }, Some(b'[')) => {
                let mut index = 0;
                while self.scanner.next_item(index == 0)? {
                    let node = *leading.get(index).unwrap_or(rest);
                    self.value(node).map_err(|problem| problem.at(index))?;
                    index += 1;
                }
            }
            (Node::Decimal, Some(b'"')) => {
                let digits = self.scanner.string()?.inner();
                if Scanner::new(digits).number() == Ok(digits) {
                    self.replace(start, digits);
                }
            }
            (Node::Decimal, Some(b'-' | b'0'..=b'9')) if decimal::build::writes_floats() => {
                let digits = self.loans.digits_of(self.scanner.number()?);
                self.replace(start, &digits.ok_or_else(|| Problem::new(DIGITS_LOST))?);
            }
            (Node::Text(format), Some(b'"')) if format.is_temporal() => {
                if let Some(text) = format.for_writing(self.scanner.string()?.inner())? {
                    self.replace(start, &format!("\"{text}\""));
                }
            }
            _ => {
                self.scanner.value()?;
            }
        }
        Ok(())
    }

    /// Replaces the value that began at `start` and has just been passed.
    fn replace(&mut self, start: usize, json: &str) {
        if self.copied == 0 {
            self.out.reserve(self.text.len());
        }
        self.out
            .extend_from_slice(&self.text.as_bytes()[self.copied..start]);
        self.out.extend_from_slice(json.as_bytes());
        self.copied = self.scanner.position();
    }
}
