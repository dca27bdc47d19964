//! Reads RabbitMQ's 406 for an exchange or queue that exists with other settings.

use crate::failure::{Failure, PRECONDITION_FAILED};

/// One setting on which a declaration and the broker differ.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Mismatch {
    pub(crate) argument: String,
    pub(crate) wanted: Value,
    pub(crate) current: Value,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Unset,
    Set(String),
    /// The broker's text reached its limit of 255 bytes first.
    CutOff,
}

impl Mismatch {
    pub(crate) fn of(failure: &Failure) -> Option<Self> {
        let text = failure.is(PRECONDITION_FAILED).then_some(&failure.text)?;
        let (argument, rest) = text.split_once("inequivalent arg '")?.1.split_once('\'')?;
        let values = rest
            .split_once("': received ")
            .map_or("", |(_, values)| values);
        let (wanted, current) = values
            .split_once(" but current is ")
            .unwrap_or((values, ""));
        Some(Self {
            argument: argument.to_owned(),
            wanted: Value::parse(wanted),
            current: Value::parse(current),
        })
    }
}

impl Value {
    fn parse(text: &str) -> Self {
        let quoted = match text.strip_prefix("the value ") {
            Some(typed) => typed
                .rsplit_once(" of type")
                .map_or(typed, |(value, _)| value),
            None if text == "none" => return Self::Unset,
            None => text,
        };
        let value = quoted
            .strip_prefix('\'')
            .and_then(|rest| rest.strip_suffix('\''));
        value.map_or(Self::CutOff, |value| Self::Set(value.to_owned()))
    }
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Unset => f.write_str("not set"),
            Self::Set(value) => write!(f, "`{value}`"),
            Self::CutOff => f.write_str("something else (RabbitMQ cut its answer short)"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(ending: &str) -> (Value, Value) {
        let text = format!(
            "PRECONDITION_FAILED - inequivalent arg 'x-a' for queue 'q' in vhost '{ending}"
        );
        let mismatch = Mismatch::of(&Failure {
            code: Some(406),
            text,
        })
        .unwrap();
        assert_eq!(mismatch.argument, "x-a");
        (mismatch.wanted, mismatch.current)
    }

    #[test]
    fn each_spelling_of_a_value_is_read() {
        let set = |value: &str| Value::Set(value.to_owned());
        assert_eq!(
            values("/': received 'a' but current is 'it's'"),
            (set("a"), set("it's"))
        );
        assert_eq!(
            values("/': received none but current is the value 'quorum' of type 'longstr'"),
            (Value::Unset, set("quorum"))
        );
        assert_eq!(
            values("/': received 'a' but current is 'bil..."),
            (set("a"), Value::CutOff)
        );
        assert_eq!(values("a-long-na..."), (Value::CutOff, Value::CutOff));
    }
}
