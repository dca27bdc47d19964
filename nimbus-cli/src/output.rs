//! Standard output and standard error. Nothing else in `nb` prints: `println!` panics on a closed
//! pipe, and lets a message's text drive the terminal.

use std::{
    fmt::Display,
    io::{self, Write},
};

use anyhow::{Context, Result};
pub(crate) use nimbus_core::__tooling::text::printable;
use serde::Serialize;

// The `--format` option, to flatten into a command's arguments.
#[derive(Clone, Copy, Debug, clap::Args)]
pub(crate) struct Output {
    /// Print for people or for programs
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

impl Output {
    /// Prints a command's result in the format that was asked for.
    pub(crate) fn print<T: Display>(
        self,
        value: &impl Serialize,
        as_text: impl FnOnce() -> T,
    ) -> Result<()> {
        match self.format {
            Format::Text => text(as_text()),
            Format::Json => json(value),
        }
    }
}

/// Prints lines of text. Control characters other than line feeds are spelled out.
pub(crate) fn text(text: impl Display) -> Result<()> {
    raw(printable_lines(text).as_bytes())
}

/// Prints one JSON document.
pub(crate) fn json(value: &impl Serialize) -> Result<()> {
    // JSON lets a string hold characters past ASCII's controls that a terminal acts on.
    let mut json = String::new();
    for character in serde_json::to_string_pretty(value)?.chars() {
        if character > '~' && printable(character.encode_utf8(&mut [0; 4])).starts_with('\\') {
            json += &format!("\\u{:04x}", u32::from(character));
        } else {
            json.push(character);
        }
    }
    raw((json + "\n").as_bytes())
}

/// Prints a document byte for byte. A reader that has left is no error, so that the exit code
/// still tells the result.
pub(crate) fn raw(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Prints progress or an error to standard error.
pub(crate) fn note(text: impl Display) {
    // There is nowhere left to report a failure to.
    let _ = io::stderr().write_all(printable_lines(text).as_bytes());
}

/// Aligned columns, each cell on one line.
pub(crate) fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows: Vec<[String; N]> = std::iter::once(headings.map(str::to_owned))
        .chain(rows)
        .map(|row| row.map(|cell| printable(&cell).into_owned()))
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        let lengths = rows.iter().map(|row| row[column].chars().count());
        lengths.max().unwrap_or_default()
    });
    let mut table = String::new();
    for row in &rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            line += cell;
            line += &" ".repeat(width + 2 - cell.chars().count());
        }
        table += line.trim_end();
        table.push('\n');
    }
    table
}

fn printable_lines(text: impl Display) -> String {
    let text = text.to_string();
    text.lines()
        .map(|line| printable(line).into_owned() + "\n")
        .collect()
}
