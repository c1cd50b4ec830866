//! A server that is reached by Streamable HTTP. Its requests go through an HTTP `Service`, so they
//! have the same connections, proxy, OAuth, `rate` and redirects as those of any other source.

mod exchange;
mod headers;
mod listen;
mod loss;
mod remote;

pub(super) use self::headers::ParamHeaders;
pub(super) use self::remote::Remote;
