//! One pass over an envelope, which checks all of its JSON and notes where each part is.

use std::mem;

use super::{SESSION_HEADER, TRACE_HEADERS, host};
use crate::wire::guid;
use crate::wire::problem::abridged;
use crate::wire::scan::{Malformed, Scanner};
use crate::wire::spelling::{self, Name};
use crate::{Limits, ReadError};

/// Spans count in 32 bits, and the UTF-8 of an envelope may be half again as long as its UTF-16.
pub(super) const SIZE_CEILING: usize = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Part {
    MessageId,
    RequestId,
    CorrelationId,
    ConversationId,
    InitiatorId,
    SourceAddress,
    DestinationAddress,
    ResponseAddress,
    FaultAddress,
    MessageType,
    Message,
    ExpirationTime,
    SentTime,
    Headers,
    Host,
}

const PARTS: [(&str, Part); 15] = [
    ("messageId", Part::MessageId),
    ("requestId", Part::RequestId),
    ("correlationId", Part::CorrelationId),
    ("conversationId", Part::ConversationId),
    ("initiatorId", Part::InitiatorId),
    ("sourceAddress", Part::SourceAddress),
    ("destinationAddress", Part::DestinationAddress),
    ("responseAddress", Part::ResponseAddress),
    ("faultAddress", Part::FaultAddress),
    ("messageType", Part::MessageType),
    ("message", Part::Message),
    ("expirationTime", Part::ExpirationTime),
    ("sentTime", Part::SentTime),
    ("headers", Part::Headers),
    ("host", Part::Host),
];

impl Part {
    #[inline]
    fn named(key: &str) -> Option<Self> {
        let names = PARTS.iter().map(|(name, _)| Name::plain(name));
        Some(PARTS[spelling::find(names, key).position()?].1)
    }

    fn is_id(self) -> bool {
        self as usize <= Self::InitiatorId as usize
    }
}

/// A piece of the envelope's text, or of [`Index::decoded`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    start: u32,
    end: u32,
    is_decoded: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Index {
    /// For [`Part::MessageType`], the first of them.
    parts: [Option<Span>; PARTS.len()],
    further_types: Vec<Span>,
    pub(super) session: Option<Span>,
    pub(super) trace: [Option<Span>; 2],
    pub(super) has_other_headers: bool,
    /// The strings that are not in the text as they are: those with escapes, and respelled GUIDs.
    decoded: String,
}

impl Index {
    pub(super) fn of(text: &str, limits: &Limits) -> Result<Self, ReadError> {
        let mut parser = Parser {
            scanner: Scanner::new(text),
            depth: limits.inner_depth(),
            index: Self::default(),
        };
        let refuse = |reason: &str| {
            let reason = abridged(reason, 400);
            Err(ReadError::NotEnvelope { reason })
        };
        if parser.scanner.peek() != Some(b'{') {
            check_json(text, limits)?;
            return refuse("it is not a JSON object");
        }
        match parser.envelope() {
            Err(malformed) => Err(not_json(malformed, text, parser.scanner.position(), limits)),
            Ok(Some(repeated)) => {
                let keys = Scanner::new(text).members().map(|(key, _)| key);
                let mut keys = keys.filter(|key| Part::named(key) == Some(repeated));
                let mut next = || keys.next().unwrap_or_default();
                refuse(&spelling::repeated(&next(), &next()))
            }
            Ok(None) if parser.index.part(Part::Message).is_none() => {
                refuse("its `message` is missing or null")
            }
            Ok(None) => Ok(parser.index),
        }
    }

    #[inline]
    pub(super) fn part(&self, part: Part) -> Option<Span> {
        self.parts[part as usize]
    }

    pub(super) fn message_types(&self) -> impl Iterator<Item = Span> + Clone {
        let first = self.part(Part::MessageType);
        first.into_iter().chain(self.further_types.iter().copied())
    }

    #[inline]
    pub(super) fn slice<'a>(&'a self, span: Span, text: &'a [u8]) -> &'a [u8] {
        let source = if span.is_decoded {
            self.decoded.as_bytes()
        } else {
            text
        };
        &source[span.start as usize..span.end as usize]
    }
}

/// Checks that `text` is one JSON value that can sit in an envelope, and gives that value.
pub(super) fn check_json<'a>(text: &'a str, limits: &Limits) -> Result<&'a str, ReadError> {
    let mut scanner = Scanner::new(text);
    let value = scanner.value_within(limits.inner_depth());
    let value = value.and_then(|value| scanner.end().map(|()| value));
    value.map_err(|malformed| not_json(malformed, text, scanner.position(), limits))
}

#[cold]
fn not_json(malformed: Malformed, text: &str, position: usize, limits: &Limits) -> ReadError {
    if malformed == Malformed::TooDeep {
        return ReadError::TooDeep {
            limit: limits.depth(),
        };
    }
    let (before, after) = text.split_at(text.floor_char_boundary(position));
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    let reason = match after.chars().next() {
        Some(found) => format!("unexpected {found:?} at line {line}, column {column}"),
        None if before.trim().is_empty() => "it is empty".to_owned(),
        None => format!("it is cut short at line {line}, column {column}"),
    };
    ReadError::NotJson { reason }
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    /// The levels allowed below the envelope.
    depth: usize,
    index: Index,
}

impl Parser<'_> {
    /// Gives the first part that appears twice, if any does.
    fn envelope(&mut self) -> Result<Option<Part>, Malformed> {
        let (mut first, mut seen, mut repeated) = (true, 0_u16, None);
        let mut foreseen = PARTS.iter();
        loop {
            let first = mem::take(&mut first);
            // Nimbus writes them in this order.
            let part = match foreseen.find(|(name, _)| self.scanner.take_key(first, name)) {
                Some(&(_, part)) => Some(part),
                None => match self.scanner.next_key(first)? {
                    Some(key) => Part::named(&key.decode_lossy()),
                    None => break,
                },
            };
            let Some(part) = part else {
                self.scanner.value_within(self.depth)?;
                continue;
            };
            if seen & 1 << part as u16 != 0 {
                repeated = repeated.or(Some(part));
            }
            seen |= 1 << part as u16;
            self.index.parts[part as usize] = self.part(part)?;
        }
        self.scanner.end().map(|()| repeated)
    }

    fn part(&mut self, part: Part) -> Result<Option<Span>, Malformed> {
        let next = self.scanner.peek();
        let start = self.scanner.position();
        match (part, next) {
            (Part::MessageType | Part::Headers, Some(b'[' | b'{')) if self.depth == 0 => {
                return Err(Malformed::TooDeep);
            }
            (Part::MessageType, Some(b'[')) => return self.message_types(),
            (Part::Headers, Some(b'{')) => self.headers()?,
            // This process wrote it, so it needs no checking.
            (Part::Host, _) if self.depth > 0 && self.scanner.take(host::current_json()) => {}
            (Part::Message | Part::Headers | Part::Host, _) => {
                if self.scanner.value_within(self.depth)? == "null" {
                    return Ok(None);
                }
            }
            _ => {
                let span = self.text(self.depth, part.is_id())?;
                return Ok(span.filter(|span| span.start != span.end));
            }
        }
        Ok(Some(span(start, self.scanner.position())))
    }

    fn message_types(&mut self) -> Result<Option<Span>, Malformed> {
        let (mut first, mut own) = (true, None);
        while self.scanner.next_item(mem::take(&mut first))? {
            match self.text(self.depth - 1, false)? {
                urn if own.is_none() => own = urn,
                urn => self.index.further_types.extend(urn),
            }
        }
        Ok(own)
    }

    fn headers(&mut self) -> Result<(), Malformed> {
        let mut first = true;
        while let Some(name) = self.scanner.next_key(mem::take(&mut first))? {
            let name = name.decode_lossy();
            let is = |header: &&str| name.eq_ignore_ascii_case(header);
            if is(&SESSION_HEADER) {
                self.index.session = self.text(self.depth - 1, false)?;
            } else if let Some(position) = TRACE_HEADERS.iter().position(is) {
                self.index.trace[position] = self.text(self.depth - 1, false)?;
            } else {
                self.scanner.value_within(self.depth - 1)?;
                self.index.has_other_headers = true;
            }
        }
        Ok(())
    }

    /// Passes a value, and gives its text if it is a string or a number.
    #[inline]
    fn text(&mut self, depth: usize, is_id: bool) -> Result<Option<Span>, Malformed> {
        let next = self.scanner.peek();
        let start = self.scanner.position();
        if next != Some(b'"') {
            self.scanner.value_within(depth)?;
            let is_number = matches!(next, Some(b'-' | b'0'..=b'9'));
            return Ok(is_number.then(|| span(start, self.scanner.position())));
        }
        let quoted = self.scanner.string()?;
        let text = quoted.decode_lossy();
        let respelled = if is_id { guid::respell(&text) } else { None };
        if respelled.is_none() && !quoted.has_escapes {
            return Ok(Some(span(start + 1, self.scanner.position() - 1)));
        }
        let decoded = &mut self.index.decoded;
        let start = decoded.len();
        decoded.push_str(respelled.as_deref().unwrap_or(&text));
        Ok(Some(Span {
            is_decoded: true,
            ..span(start, decoded.len())
        }))
    }
}

#[inline]
fn span(start: usize, end: usize) -> Span {
    Span {
        start: start as u32,
        end: end as u32,
        is_decoded: false,
    }
}
