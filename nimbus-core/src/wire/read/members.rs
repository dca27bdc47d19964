//! The insides of objects and arrays.

use std::borrow::Cow;
use std::mem;

use serde::de::{DeserializeSeed, MapAccess, SeqAccess};

use super::Reader;
use super::key::Key;
use crate::wire::plan::{ANY, Node, NodeId, Object};
use crate::wire::problem::Problem;
use crate::wire::scan::Scanner;
use crate::wire::spelling::{self, Found};

/// `serde_json::Value` takes a key that starts so as an order to parse the string under it, which
/// would get round the limit on nesting.
const RESERVED: &str = "$serde_json::private::";

pub(super) struct Members<'r, 'de> {
    reader: &'r mut Reader<'de>,
    layout: Cow<'static, Object>,
    start: Scanner<'de>,
    first: bool,
    ended: bool,
    /// The positions of the fields met so far: a bit each for the first 64, and a list of the rest.
    seen: (u64, Vec<usize>),
    /// The key last read, as it was sent, and the node of its value.
    key: Cow<'de, str>,
    node: NodeId,
}

impl<'r, 'de> Members<'r, 'de> {
    /// `names` are the fields according to serde, for where the plan does not know the object.
    pub(super) fn new(reader: &'r mut Reader<'de>, node: NodeId, names: &[&'static str]) -> Self {
        let layout = match reader.guide.resolve(node, &reader.scanner) {
            Node::Object(object) => reader.guide.layout(object, &reader.scanner),
            _ => Cow::Owned(Object::named(names)),
        };
        Self {
            start: reader.scanner.clone(),
            reader,
            layout,
            first: true,
            ended: false,
            seen: (0, Vec::new()),
            key: Cow::Borrowed(""),
            node: ANY,
        }
    }

    #[inline]
    pub(super) fn end(mut self) -> Result<(), Problem> {
        if self.ended || self.advance()?.is_none() {
            return Ok(());
        }
        Err(Problem::new("unexpected key").under(&self.key))
    }

    /// Moves to the next value that serde should see, and gives its key as serde knows it.
    fn advance(&mut self) -> Result<Option<Key<'de>>, Problem> {
        while !self.ended {
            let Some(key) = self.reader.scanner.next_key(mem::take(&mut self.first))? else {
                self.ended = true;
                break;
            };
            self.key = key.decode_lossy();
            let position = match self.layout.find(&self.key) {
                Found::Exact(position) | Found::Respelled(position) => position,
                Found::Ambiguous(one, other) => return Err(self.ambiguous(one, other)),
                Found::Unknown => return self.data_key().map(Some),
            };
            if self.is_repeated(position) {
                return Err(self.repeated(position));
            }
            let field = &self.layout.fields[position];
            let is_absent = !field.required
                && self.reader.scanner.peek() == Some(b'n')
                && !self.reader.guide.takes_null(field.node);
            if !(is_absent && self.reader.scanner.take("null")) {
                if field.hides_errors {
                    let value = self.reader.scanner.clone().value()?;
                    (self.reader.guide.check(field.node, value))
                        .map_err(|problem| problem.under(&self.key))?;
                }
                self.node = field.node;
                return Ok(Some(Key::text(field.name.own.into())));
            }
        }
        Ok(None)
    }

    fn data_key(&mut self) -> Result<Key<'de>, Problem> {
        if self.key.starts_with(RESERVED) {
            return Err(Problem::new("this key is reserved").under(&self.key));
        }
        self.node = self.layout.values;
        // Beside fields, the keys go into the buffer of a flattened map, which converts none.
        let keys = match self.reader.guide.plan.node(self.layout.keys) {
            keys if self.layout.fields.is_empty() || matches!(keys, Node::Integer { .. }) => keys,
            _ => &Node::Any,
        };
        Key::of_map(self.key.clone(), keys).map_err(|problem| problem.under(&self.key))
    }

    #[inline]
    fn is_repeated(&mut self, position: usize) -> bool {
        let (bits, list) = &mut self.seen;
        if position < 64 {
            let bit = 1 << position;
            return mem::replace(bits, *bits | bit) & bit != 0;
        }
        let repeated = list.contains(&position);
        list.push(position);
        repeated
    }

    #[cold]
    fn repeated(&self, position: usize) -> Problem {
        let mut keys = self.start.clone().members().map(|(key, _)| key);
        let first = keys.find(|key| self.layout.find(key).position() == Some(position));
        Problem::new(spelling::repeated(&first.unwrap_or_default(), &self.key)).under(&self.key)
    }

    #[cold]
    fn ambiguous(&self, one: usize, other: usize) -> Problem {
        let [one, other] = [one, other].map(|position| self.layout.fields[position].name.own);
        let reason = format_args!("this could be `{one}` or `{other}`; spell it as one of them");
        Problem::new(reason).under(&self.key)
    }
}

impl<'de> MapAccess<'de> for Members<'_, 'de> {
    type Error = Problem;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Problem> {
        let Some(key) = self.advance()? else {
            return Ok(None);
        };
        let key = seed.deserialize(key);
        key.map(Some).map_err(|problem| problem.under(&self.key))
    }

    #[inline]
    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Problem> {
        let value = seed.deserialize(self.reader.value(self.node));
        value.map_err(|problem| problem.under(&self.key))
    }
}

pub(super) struct Items<'r, 'de> {
    reader: &'r mut Reader<'de>,
    leading: &'static [NodeId],
    rest: NodeId,
    count: usize,
    ended: bool,
}

impl<'r, 'de> Items<'r, 'de> {
    pub(super) fn new(reader: &'r mut Reader<'de>, node: NodeId) -> Self {
        let (leading, rest) = match reader.guide.resolve(node, &reader.scanner) {
            Node::List { leading, rest } => (leading.as_slice(), *rest),
            _ => (&[][..], ANY),
        };
        Self {
            reader,
            leading,
            rest,
            count: 0,
            ended: false,
        }
    }

    #[inline]
    fn advance(&mut self) -> Result<bool, Problem> {
        self.ended = self.ended || !self.reader.scanner.next_item(self.count == 0)?;
        Ok(!self.ended)
    }

    pub(super) fn end(mut self) -> Result<(), Problem> {
        match self.advance()? {
            true => Err(Problem::new(format_args!(
                "expected only {} items",
                self.count
            ))),
            false => Ok(()),
        }
    }
}

impl<'de> SeqAccess<'de> for Items<'_, 'de> {
    type Error = Problem;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Problem> {
        if !self.advance()? {
            return Ok(None);
        }
        let index = self.count;
        self.count += 1;
        let node = self.leading.get(index).copied().unwrap_or(self.rest);
        let item = seed.deserialize(self.reader.value(node));
        item.map(Some).map_err(|problem| problem.at(index))
    }
}
