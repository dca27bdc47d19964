//! Lays out JSON with one field or variant to a line, so that a change is one line in a review.

use std::io::{self, Write};

use serde_json::ser::Formatter;

/// The file, its list of messages and one message: lists below these hold fields and variants.
const MESSAGE_DEPTH: usize = 3;

#[derive(Default)]
pub(super) struct Layout {
    open: Vec<Container>,
}

struct Container {
    /// Whether its entries follow each other on one line.
    inline: bool,
    /// Whether the objects inside it are inline.
    compact: bool,
    is_empty: bool,
}

impl Layout {
    fn begin<W: ?Sized + Write>(&mut self, writer: &mut W, bracket: &[u8]) -> io::Result<()> {
        let within_line = self.open.last().is_some_and(|outer| outer.compact);
        let is_list = bracket == b"[";
        let compact = within_line || (is_list && self.open.len() >= MESSAGE_DEPTH);
        self.open.push(Container {
            inline: within_line && !is_list,
            compact,
            is_empty: true,
        });
        writer.write_all(bracket)
    }

    fn entry<W: ?Sized + Write>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        let inline = self.open.last_mut().is_some_and(|container| {
            container.is_empty = false;
            container.inline
        });
        match (inline, first) {
            (true, true) => Ok(()),
            (true, false) => writer.write_all(b", "),
            (false, true) => self.new_line(writer),
            (false, false) => writer.write_all(b",").and_then(|()| self.new_line(writer)),
        }
    }

    fn end<W: ?Sized + Write>(&mut self, writer: &mut W, bracket: &[u8]) -> io::Result<()> {
        if self
            .open
            .pop()
            .is_some_and(|container| !container.inline && !container.is_empty)
        {
            self.new_line(writer)?;
        }
        writer.write_all(bracket)
    }

    fn new_line<W: ?Sized + Write>(&self, writer: &mut W) -> io::Result<()> {
        let depth = self
            .open
            .iter()
            .filter(|container| !container.inline)
            .count();
        write!(writer, "\n{}", "  ".repeat(depth))
    }
}

impl Formatter for Layout {
    fn begin_array<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.begin(writer, b"[")
    }

    fn begin_array_value<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.entry(writer, first)
    }

    fn end_array<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.end(writer, b"]")
    }

    fn begin_object<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.begin(writer, b"{")
    }

    fn begin_object_key<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.entry(writer, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }

    fn end_object<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.end(writer, b"}")
    }
}
