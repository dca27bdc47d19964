//! Walks JSON text without building anything.
//!
//! serde_json cannot serve here: it rounds a number before anyone sees its digits, unless a
//! feature is on that changes every other use of it in the user's build.

use std::borrow::Cow;

use super::limits::DEPTH_CEILING;

/// What stopped a [`Scanner`], which is then at the offending byte.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Malformed {
    Syntax,
    TooDeep,
}

type Scanned<T> = Result<T, Malformed>;

/// A JSON string as it was written.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Quoted<'a> {
    /// With its quotes.
    pub(crate) raw: &'a str,
    pub(crate) has_escapes: bool,
}

impl<'a> Quoted<'a> {
    /// What stands between the quotes.
    #[inline]
    pub(crate) fn inner(self) -> &'a str {
        &self.raw[1..self.raw.len() - 1]
    }

    /// The text, or nothing if it holds half of a surrogate pair.
    #[inline(always)]
    pub(crate) fn decode(self) -> Option<Cow<'a, str>> {
        if self.has_escapes {
            self.unescape().map(Cow::Owned)
        } else {
            Some(Cow::Borrowed(self.inner()))
        }
    }

    #[inline(never)]
    fn unescape(self) -> Option<String> {
        serde_json::from_str(self.raw).ok()
    }

    /// The text, with its escapes left in if they cannot be decoded.
    #[inline(always)]
    pub(crate) fn decode_lossy(self) -> Cow<'a, str> {
        self.decode().unwrap_or_else(|| Cow::Borrowed(self.inner()))
    }
}

/// A position in JSON text. Every step checks the grammar.
#[derive(Clone, Debug)]
pub(crate) struct Scanner<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Scanner<'a> {
    #[inline]
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    #[inline]
    pub(crate) fn position(&self) -> usize {
        self.at
    }

    #[inline]
    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// Passes any white space and shows the byte after it.
    #[inline]
    pub(crate) fn peek(&mut self) -> Option<u8> {
        loop {
            match self.byte() {
                Some(byte) if byte > b' ' => return Some(byte),
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.at += 1,
                other => return other,
            }
        }
    }

    /// Passes `expected` if it comes next.
    #[inline]
    pub(crate) fn take(&mut self, expected: &str) -> bool {
        self.peek();
        let found = self.text.as_bytes()[self.at..].starts_with(expected.as_bytes());
        if found {
            self.at += expected.len();
        }
        found
    }

    #[inline]
    fn expect(&mut self, byte: u8) -> Scanned<()> {
        if self.peek() != Some(byte) {
            return Err(Malformed::Syntax);
        }
        self.at += 1;
        Ok(())
    }

    /// Checks that only white space is left.
    pub(crate) fn end(&mut self) -> Scanned<()> {
        self.peek().map_or(Ok(()), |_| Err(Malformed::Syntax))
    }

    /// Moves to an object's next value and gives its key, or passes the closing brace.
    /// With `first`, it starts before the opening brace.
    #[inline(always)]
    pub(crate) fn next_key(&mut self, first: bool) -> Scanned<Option<Quoted<'a>>> {
        if !self.next_in(b'{', b'}', first)? {
            return Ok(None);
        }
        let key = self.string()?;
        self.expect(b':')?;
        Ok(Some(key))
    }

    /// Moves to an object's next value if its key is `name`, written without escapes or white space.
    /// That is quicker than [`next_key`](Self::next_key), where the key can be foreseen.
    #[inline]
    pub(crate) fn take_key(&mut self, first: bool, name: &str) -> bool {
        let opening = [if first { b'{' } else { b',' }, b'"'];
        let rest = &self.text.as_bytes()[self.at..];
        let after = rest
            .strip_prefix(&opening)
            .and_then(|rest| rest.split_at_checked(name.len()));
        let found =
            after.is_some_and(|(key, after)| after.starts_with(b"\":") && key == name.as_bytes());
        if found {
            self.at += name.len() + 4;
        }
        found
    }

    /// Moves to an array's next item, or passes the closing bracket and gives `false`.
    /// With `first`, it starts before the opening bracket.
    #[inline]
    pub(crate) fn next_item(&mut self, first: bool) -> Scanned<bool> {
        self.next_in(b'[', b']', first)
    }

    #[inline]
    fn next_in(&mut self, open: u8, close: u8, first: bool) -> Scanned<bool> {
        if first {
            self.expect(open)?;
        }
        if self.peek() == Some(close) {
            self.at += 1;
            return Ok(false);
        }
        if !first {
            self.expect(b',')?;
        }
        Ok(true)
    }

    #[inline(always)]
    pub(crate) fn string(&mut self) -> Scanned<Quoted<'a>> {
        self.expect(b'"')?;
        let start = self.at - 1;
        let mut has_escapes = false;
        loop {
            self.at += plain_prefix(&self.text.as_bytes()[self.at..]);
            if self.byte() == Some(b'"') {
                self.at += 1;
                let raw = &self.text[start..self.at];
                return Ok(Quoted { raw, has_escapes });
            }
            self.escape()?;
            has_escapes = true;
        }
    }

    #[inline(never)]
    fn escape(&mut self) -> Scanned<()> {
        self.at += match &self.text.as_bytes()[self.at..] {
            [
                b'\\',
                b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't',
                ..,
            ] => 2,
            [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(|x| x.is_ascii_hexdigit()) => {
                6
            }
            _ => return Err(Malformed::Syntax),
        };
        Ok(())
    }

    #[inline]
    pub(crate) fn number(&mut self) -> Scanned<&'a str> {
        self.peek();
        let start = self.at;
        self.pass(b"-");
        if !self.pass(b"0") {
            self.digits()?;
        }
        if self.pass(b".") {
            self.digits()?;
        }
        if self.pass(b"eE") {
            self.pass(b"+-");
            self.digits()?;
        }
        Ok(&self.text[start..self.at])
    }

    #[inline]
    fn pass<const N: usize>(&mut self, any_of: &[u8; N]) -> bool {
        let found = any_of.iter().any(|&byte| self.byte() == Some(byte));
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn digits(&mut self) -> Scanned<()> {
        let start = self.at;
        while self.byte().is_some_and(|byte| byte.is_ascii_digit()) {
            self.at += 1;
        }
        if self.at == start {
            return Err(Malformed::Syntax);
        }
        Ok(())
    }

    /// Passes one value and gives its text.
    pub(crate) fn value(&mut self) -> Scanned<&'a str> {
        self.value_within(DEPTH_CEILING)
    }

    /// Passes one value of at most `depth` levels and gives its text.
    #[inline]
    pub(crate) fn value_within(&mut self, depth: usize) -> Scanned<&'a str> {
        self.peek();
        let start = self.at;
        self.skip(depth)?;
        Ok(&self.text[start..self.at])
    }

    fn skip(&mut self, depth: usize) -> Scanned<()> {
        match self.peek() {
            Some(b'"') => self.string().map(drop),
            Some(b'-' | b'0'..=b'9') => self.number().map(drop),
            Some(b'{' | b'[') if depth == 0 => Err(Malformed::TooDeep),
            Some(open @ (b'{' | b'[')) => {
                let mut first = true;
                while match open {
                    b'{' => self.next_key(first)?.is_some(),
                    _ => self.next_item(first)?,
                } {
                    first = false;
                    self.skip(depth - 1)?;
                }
                Ok(())
            }
            _ if self.take("null") || self.take("true") || self.take("false") => Ok(()),
            _ => Err(Malformed::Syntax),
        }
    }

    /// The keys and values of the object that comes next. Anything else has none.
    pub(crate) fn members(mut self) -> impl Iterator<Item = (Cow<'a, str>, &'a str)> {
        let mut first = true;
        std::iter::from_fn(move || {
            let key = self.next_key(std::mem::take(&mut first)).ok()??;
            Some((key.decode_lossy(), self.value().ok()?))
        })
    }

    /// The items of the array that comes next. Anything else has none.
    pub(crate) fn items(mut self) -> impl Iterator<Item = &'a str> {
        let mut first = true;
        std::iter::from_fn(move || {
            let more = self.next_item(std::mem::take(&mut first)).ok()?;
            more.then(|| self.value().ok())?
        })
    }
}

/// The text of a JSON string, or the spelling of a number or boolean.
pub(crate) fn scalar_text(json: &str) -> Option<Cow<'_, str>> {
    match json.as_bytes().first()? {
        b'"' => Scanner::new(json).string().ok()?.decode(),
        b'{' | b'[' | b'n' => None,
        _ => Some(Cow::Borrowed(json)),
    }
}

/// How many bytes come before the first quote, backslash or control character.
#[inline]
pub(crate) fn plain_prefix(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    // Eight at a time: the lowest byte that is less than `bound` gets its top bit set.
    let below = |word: u64, bound: u64| word.wrapping_sub(ONES * bound) & !word;
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);

    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let found = (below(word, 0x20) | equal(word, b'"') | equal(word, b'\\')) & (ONES << 7);
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    let is_plain = |&&byte: &&u8| byte >= 0x20 && byte != b'"' && byte != b'\\';
    words.len() * 8 + rest.iter().take_while(is_plain).count()
}
