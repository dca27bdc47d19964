//! `allow(advice-id, ...)`

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{LitStr, Token};

use crate::options::Entry;
use crate::syntax::spelling;

/// The ids of the catalog's advice.
const ADVICE: &[&str] = &[
    "past-tense-command",
    "imperative-event",
    "vague-name",
    "unconsumed-event",
    "lossy-contract",
];

/// An id as written: `vague-name`, `vague_name` or `"vague-name"`.
struct Written {
    id: String,
    tokens: TokenStream,
}

impl Parse for Written {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (id, tokens) = if input.peek(LitStr) {
            let literal: LitStr = input.parse()?;
            (literal.value(), literal.into_token_stream())
        } else {
            let words =
                Punctuated::<_, Token![-]>::parse_separated_nonempty_with(input, Ident::parse_any)?;
            (spelling(&words), words.into_token_stream())
        };
        Ok(Self {
            id: id.replace('_', "-"),
            tokens,
        })
    }
}

pub(super) fn read(entry: &Entry) -> syn::Result<Vec<String>> {
    let known = |Written { id, tokens }| {
        if ADVICE.contains(&id.as_str()) {
            return Ok(id);
        }
        let message = format!(
            "`{id}` is not advice, and only advice can be allowed: `{}`",
            ADVICE.join("`, `")
        );
        Err(syn::Error::new_spanned(tokens, message))
    };
    entry.list()?.into_iter().map(known).collect()
}
