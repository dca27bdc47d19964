//! The generated half of the compiler's gate. `nimbus-core/src/contract/gate.rs` explains it.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::Type;

use crate::package;
use crate::syntax::shown_at;

/// Makes `consumer` count as a consumer of each message.
pub(crate) fn count(krate: &syn::Path, consumer: &Ident, messages: &[Type]) -> TokenStream {
    // Under the consumer's own name the marker could shadow a module that a message is in.
    let marker = format_ident!("__consumer_{}", consumer, span = Span::call_site());
    let impls = messages.iter().map(|message| {
        // The compiler underlines an impl from its first token to its last.
        let keyword = Ident::new("impl", message_span(message));
        quote!(#keyword #krate::__private::HasExactlyOneConsumer<#marker> for #message {})
    });
    quote! {
        struct #marker;
        #(#impls)*
    }
}

fn message_span(message: &Type) -> Span {
    syn::spanned::Spanned::span(message)
}

/// A `fn() -> &Contract` that compiles only if the message may have the consumers that it has.
/// `counts` is a constant that says whether to count them here.
pub(crate) fn checked_contract(
    krate: &syn::Path,
    message: &impl ToTokens,
    counts: &TokenStream,
) -> TokenStream {
    let span = shown_at(&message.to_token_stream());
    let krate = respan(krate, span);
    quote_spanned! {span=>
        #krate::__private::a_command_must_have_exactly_one_consumer::<#message, { #counts }, _>
    }
}

/// Whether a handler in this crate has to count the message's consumers.
pub(crate) fn handler_counts(krate: &syn::Path, message: &Type) -> TokenStream {
    let here = package::crate_id();
    quote!(<#message as #krate::Message>::COUNTED.by_a_handler_in(#here))
}

/// The path, shown at `span` but resolved as before.
pub(crate) fn respan(path: &syn::Path, span: Span) -> syn::Path {
    let mut path = path.clone();
    if let Some(colons) = &mut path.leading_colon {
        colons.spans = colons.spans.map(|each| each.located_at(span));
    }
    for segment in &mut path.segments {
        segment
            .ident
            .set_span(segment.ident.span().located_at(span));
    }
    path
}
