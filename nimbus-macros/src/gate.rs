//! The generated half of the compiler's gate. `nimbus-core/src/contract/gate.rs` explains it.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::Type;
use syn::spanned::Spanned;

use crate::package;

/// Makes `consumer` count as a consumer of each message.
pub(crate) fn count(krate: &syn::Path, consumer: &Ident, messages: &[Type]) -> TokenStream {
    let marker = marker(consumer);
    // The compiler underlines an impl from its first token to its `where`.
    let impls = messages.iter().map(|message| {
        quote_spanned! {consumer.span()=>
            impl #krate::__private::HasExactlyOneConsumer<#marker> for #message where {}
        }
    });
    quote! {
        struct #marker;
        #(#impls)*
    }
}

/// Of a consumer in another crate the compiler prints only this name, so it holds the place too.
fn marker(consumer: &Ident) -> Ident {
    let place = consumer.span().unwrap();
    let path = place.file();
    let file = path.rsplit(['/', '\\']).next().unwrap_or_default();
    let file = file.replace(|each: char| !each.is_ascii_alphanumeric(), "_");
    format_ident!(
        "_{}_in_{}_line_{}",
        consumer,
        file,
        place.line(),
        span = Span::call_site()
    )
}

/// A `fn() -> &Contract` that compiles only if the message may have the consumers that it has.
/// `counts` is a constant that says whether to count them here.
pub(crate) fn checked_contract(
    krate: &syn::Path,
    message: &impl ToTokens,
    counts: &TokenStream,
) -> TokenStream {
    let counts = quote!({ #counts });
    // The compiler names the parameter that it cannot infer only in what seems to be the user's code.
    let check = quote_spanned! {message.span()=>
        __gate::a_command_must_have_exactly_one_consumer::<#message, #counts, _>()
    };
    quote!({
        use #krate::__private as __gate;
        #check;
        <#message as #krate::Message>::contract
    })
}

/// Whether a handler in this crate has to count the message's consumers.
pub(crate) fn handler_counts(krate: &syn::Path, message: &Type) -> TokenStream {
    let here = package::crate_id();
    quote!(<#message as #krate::Message>::COUNTED.by_a_handler_in(#here))
}
