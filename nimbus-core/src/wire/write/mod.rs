//! Writes a body: serde_json does the writing, and what it would get wrong is then refused or
//! put right.

mod finite;
mod rewrite;

use std::io;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::ser::Formatter;

use super::decimal;
use super::lending::Loans;
use super::plan::Plan;
use super::problem::Problem;
use crate::{Limits, WriteError};

/// The JSON of a message, in the form that MassTransit and MyServiceBus both read.
pub fn encode_body<T>(message: &T, limits: &Limits) -> Result<Vec<u8>, WriteError>
where
    T: Serialize + JsonSchema + 'static,
{
    let plan = Plan::for_writing::<T>();
    let mut json = Vec::with_capacity(256);
    let mut write = || append(&mut json, message, limits);
    let (wrote_null, loans) = match plan.needs_rewriting && decimal::build::writes_floats() {
        true => Loans::during(write),
        false => (write(), Loans::default()),
    };
    // serde_json writes NaN as null, so a body without a null has none.
    if wrote_null? && plan.may_hold_floats {
        finite::check(message).map_err(Problem::into_write_error)?;
    }
    if plan.needs_rewriting {
        json = rewrite::portable(json, plan, loans).map_err(Problem::into_write_error)?;
    }
    check_size(json.len(), limits)?;
    Ok(json)
}

pub(crate) fn check_size(size: usize, limits: &Limits) -> Result<(), WriteError> {
    match limits.max_bytes {
        limit if size > limit => Err(WriteError::TooLarge { size, limit }),
        _ => Ok(()),
    }
}

/// Serializes a value that sits directly in the envelope, and tells whether it had a null.
pub(crate) fn append<T: Serialize>(
    out: &mut Vec<u8>,
    value: &T,
    limits: &Limits,
) -> Result<bool, WriteError> {
    let mut watch = Watch {
        levels_left: limits.inner_depth(),
        wrote_null: false,
    };
    match value.serialize(&mut serde_json::Serializer::with_formatter(out, &mut watch)) {
        Ok(()) => Ok(watch.wrote_null),
        // Writing to memory cannot fail, so this is from `Watch`.
        Err(error) if error.is_io() => Err(WriteError::TooDeep {
            limit: limits.depth(),
        }),
        Err(error) => {
            let located = finite::check(value).err();
            Err(located
                .unwrap_or_else(|| Problem::new(error))
                .into_write_error())
        }
    }
}

/// serde_json's compact format, with an eye on depth and nulls.
struct Watch {
    levels_left: usize,
    wrote_null: bool,
}

impl Watch {
    #[inline]
    fn open<W: io::Write + ?Sized>(&mut self, out: &mut W, bracket: &[u8]) -> io::Result<()> {
        self.levels_left = self
            .levels_left
            .checked_sub(1)
            .ok_or(io::ErrorKind::InvalidData)?;
        out.write_all(bracket)
    }

    #[inline]
    fn close<W: io::Write + ?Sized>(&mut self, out: &mut W, bracket: &[u8]) -> io::Result<()> {
        self.levels_left += 1;
        out.write_all(bracket)
    }
}

impl Formatter for &mut Watch {
    fn write_null<W: io::Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.wrote_null = true;
        out.write_all(b"null")
    }

    fn begin_array<W: io::Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"[")
    }

    fn end_array<W: io::Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"]")
    }

    fn begin_object<W: io::Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"{")
    }

    fn end_object<W: io::Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"}")
    }
}
