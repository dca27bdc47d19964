//! How an English name reads. Where it is unsure it says no, so that advice stays rare.

use std::{collections::HashMap, sync::LazyLock};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Word {
    /// At the start of a name, it gives an order.
    Verb,
    /// An order in `ChargePayment`, the subject in `ChargeFailed`.
    VerbOrNoun,
    Past,
    /// Makes a fact of the words before it, or may: `UpdateAvailable`, `BookRead`.
    State,
    /// Starts a phrase that does not change the mood: `ItemAddedToCart`.
    Link,
    /// Says only that this is a message.
    Filler,
    /// `V2`, `2`.
    Version,
    Other,
}

const VOCABULARY: [(Word, &str); 7] = [
    (
        Word::Verb,
        "accept acknowledge activate add adjust allocate apply approve archive assign attach \
         authorize calculate cancel clean clear close compute confirm create deactivate decline \
         delete deliver detach disable do enable ensure execute expire fetch find flag fulfil \
         fulfill generate get handle list load make mark migrate move notify open pause pay \
         proceed provision publish purge put rebuild recalculate record redact register reindex \
         reject remind remove rename renew replay reprocess resend reserve reset resolve restore \
         resubmit resume retry revoke save seed send set skip start stop submit suspend sweep \
         unlock unsubscribe validate verify wait withdraw",
    ),
    (
        Word::VerbOrNoun,
        "book capture change charge check dispatch export import issue place post print process \
         refresh refund release run schedule ship sync transfer update upload",
    ),
    (
        Word::Past,
        "agreed begun bought broken brought built burnt caught chosen dealt done drawn driven \
         eaten fallen flown forgotten found freed frozen given gone guaranteed held hidden kept \
         left lent lost made met overdrawn overridden overwritten paid rebuilt repaid resent \
         rewritten risen said seen sent shown sold spent spoken stolen struck sunk swept taken \
         taught thrown told torn undone withdrawn withheld woken won worn written",
    ),
    (
        Word::State,
        "available bound complete cut down due empty error failure forbidden full heartbeat hit \
         low offline online outcome overdue pending progress read ready reply request response \
         result shut split status stuck success successful timeout unavailable unbound unpaid",
    ),
    (
        Word::Link,
        "after as at before by for from if in into of off on out to until up when with without",
    ),
    (
        Word::Filler,
        "cmd command data details dto event info message model msg notification object payload",
    ),
    // These only look like the past tense.
    (
        Word::Other,
        "embed hundred infrared sacred shed shred sled testbed",
    ),
];

static WORDS: LazyLock<HashMap<&str, Word>> = LazyLock::new(|| {
    let lists = VOCABULARY.iter();
    let words = lists.flat_map(|&(class, list)| list.split(' ').map(move |word| (word, class)));
    words.collect()
});

/// A message's name, as the classes of its words.
pub(super) struct Name {
    /// Without the fillers and versions at its end.
    words: Vec<Word>,
    has_filler: bool,
}

impl Name {
    pub(super) fn of(name: &str) -> Self {
        let mut words = Vec::new();
        let mut word = String::new();
        let mut previous = ' ';
        for character in name.chars().chain([' ']) {
            let starts_word = !character.is_alphanumeric()
                || character.is_uppercase() && !previous.is_uppercase()
                || character.is_numeric() != previous.is_numeric();
            if starts_word && !word.is_empty() {
                words.push(classify(&word));
                word.clear();
            }
            if character.is_alphanumeric() {
                word.push(character.to_ascii_lowercase());
            }
            previous = character;
        }
        let mut has_filler = false;
        while let Some(last) = words.pop_if(|last| matches!(last, Word::Filler | Word::Version)) {
            has_filler |= last == Word::Filler;
        }
        Self { words, has_filler }
    }

    /// `OrderPlaced`, but not `MarkOrderPaid`.
    pub(super) fn is_past_tense(&self) -> bool {
        let clause = self.words.split(|&word| word == Word::Link).next();
        matches!(clause, Some([first, .., Word::Past]) if *first != Word::Verb)
    }

    /// `SendInvoice`, but not `SendInvoiceFailed`.
    pub(super) fn is_order(&self) -> bool {
        let [Word::Verb | Word::VerbOrNoun, rest @ ..] = self.words.as_slice() else {
            return false;
        };
        match rest {
            // `RefundOnHold`, against `ProceedToCheckout`.
            [Word::Link, ..] if self.words[0] == Word::VerbOrNoun => false,
            [] => false,
            _ => !rest
                .iter()
                .any(|word| matches!(word, Word::Past | Word::State)),
        }
    }

    /// `OrderMessage`, but not `SendMessage` or `OrderPlacedEvent`.
    pub(super) fn is_vague(&self) -> bool {
        self.has_filler && matches!(self.words[..], [] | [Word::Other])
    }
}

fn classify(word: &str) -> Word {
    if let Some(&class) = WORDS.get(word) {
        class
    } else if word == "v" || word.starts_with(char::is_numeric) {
        Word::Version
    } else if word.len() > 3 && word.ends_with("ed") && !word.ends_with("eed") {
        Word::Past
    } else if word.len() > 5 && (word.ends_with("ize") || word.ends_with("ify")) {
        Word::Verb
    } else {
        Word::Other
    }
}
