//! The options between an attribute's parentheses.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{LitStr, Token, Type, parenthesized, token};

use crate::errors::Errors;
use crate::syntax::{is_same, spelling};

/// One attribute's options, each spelled as an example that starts with its key.
pub(crate) struct Grammar {
    pub(crate) attribute: &'static str,
    pub(crate) options: &'static [&'static str],
}

/// An option whose key has been read, and whose value comes next.
pub(crate) struct Entry<'a> {
    pub(crate) key: Ident,
    example: &'static str,
    input: ParseStream<'a>,
}

impl Grammar {
    /// Hands each known option to `read`. A mistake in one does not hide those after it.
    pub(crate) fn parse(
        &self,
        tokens: TokenStream,
        errors: &mut Errors,
        mut read: impl FnMut(&str, Entry) -> syn::Result<()>,
    ) {
        let mut seen = Vec::new();
        let parser = |input: ParseStream| {
            while !input.is_empty() {
                if errors
                    .keep(self.next(input, &mut seen, &mut read))
                    .is_none()
                {
                    skip_option(input)?;
                }
                input.parse::<Option<Token![,]>>()?;
            }
            Ok(())
        };
        let outcome = parser.parse2(tokens);
        if errors.is_empty() {
            errors.keep(outcome);
        }
    }

    fn next(
        &self,
        input: ParseStream,
        seen: &mut Vec<String>,
        read: &mut impl FnMut(&str, Entry) -> syn::Result<()>,
    ) -> syn::Result<()> {
        let key = Ident::parse_any(input).map_err(|error| {
            syn::Error::new(error.span(), format!("expected an option; {}", self.list()))
        })?;
        let name = key.to_string();
        let Some(example) = self.options.iter().find(|each| key_of(each) == name) else {
            let message = format!("unknown option `{name}`; {}", self.list());
            return Err(syn::Error::new(key.span(), message));
        };
        if seen.contains(&name) {
            let fix = if example.ends_with(')') {
                format!("put them in one list: `{example}`")
            } else {
                "remove one".to_owned()
            };
            let message = format!("`{name}` is given twice; {fix}");
            return Err(syn::Error::new(key.span(), message));
        }
        seen.push(name.clone());
        read(
            &name,
            Entry {
                key,
                example,
                input,
            },
        )?;
        if input.is_empty() || input.peek(Token![,]) {
            Ok(())
        } else {
            Err(input.error(format!("expected `,` after `{example}`")))
        }
    }

    fn list(&self) -> String {
        let keys: Vec<_> = self.options.iter().map(|each| key_of(each)).collect();
        format!("`#[{}]` takes `{}`", self.attribute, keys.join("`, `"))
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.options.iter().any(|each| key_of(each) == key)
    }
}

fn key_of(example: &str) -> &str {
    example.split([' ', '(']).next().unwrap_or(example)
}

/// Moves to the comma that ends the current option.
fn skip_option(input: ParseStream) -> syn::Result<()> {
    while !input.is_empty() && !input.peek(Token![,]) {
        input.parse::<TokenTree>()?;
    }
    Ok(())
}

impl Entry<'_> {
    /// `key = value`
    pub(crate) fn value<T: Parse>(&self) -> syn::Result<T> {
        self.input
            .parse::<Token![=]>()
            .map_err(|_| self.misspelled())?;
        self.input.parse().map_err(|_| self.misspelled())
    }

    /// `key = "text"`, where `check` says what is wrong with the text.
    pub(crate) fn text(&self, check: fn(&str) -> Result<(), String>) -> syn::Result<String> {
        let literal: LitStr = self.value()?;
        let text = literal.value();
        check(&text).map_err(|problem| {
            let message = format!("{text:?} is not a valid {}: {problem}", self.key);
            syn::Error::new(literal.span(), message)
        })?;
        Ok(text)
    }

    /// `key(a, b)`
    pub(crate) fn list<T: Parse>(&self) -> syn::Result<Vec<T>> {
        if !self.input.peek(token::Paren) {
            return Err(self.misspelled());
        }
        let content;
        parenthesized!(content in self.input);
        let items = content.parse_terminated(T::parse, Token![,]);
        Ok(items.map_err(|_| self.misspelled())?.into_iter().collect())
    }

    /// `key(A, B)`, each type once.
    pub(crate) fn types(&self) -> syn::Result<Vec<Type>> {
        let types = self.list()?;
        refuse_repeats(&types)?;
        Ok(types)
    }

    /// `key`, alone.
    pub(crate) fn flag(&self) -> syn::Result<Ident> {
        if self.input.peek(Token![=]) || self.input.peek(token::Paren) {
            let message = format!("`{0}` takes no value; write `{0}` alone", self.key);
            return Err(syn::Error::new(self.key.span(), message));
        }
        Ok(self.key.clone())
    }

    /// `crate = path`, or with the path in quotes as serde has it.
    pub(crate) fn path(&self) -> syn::Result<syn::Path> {
        if self.input.peek2(LitStr) {
            self.value::<LitStr>()?.parse()
        } else {
            self.value()
        }
    }

    fn misspelled(&self) -> syn::Error {
        let message = format!("write this option as `{}`", self.example);
        syn::Error::new(self.key.span(), message)
    }
}

pub(crate) fn refuse_repeats(types: &[impl ToTokens]) -> syn::Result<()> {
    for (index, ty) in types.iter().enumerate() {
        if types[..index].iter().any(|earlier| is_same(earlier, ty)) {
            let message = format!("`{}` is listed twice; remove one", spelling(ty));
            return Err(syn::Error::new_spanned(ty, message));
        }
    }
    Ok(())
}
