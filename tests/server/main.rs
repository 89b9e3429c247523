//! The server over HTTP, on loopback, with scripted models.

mod client;
mod guards;
mod load;
mod protocols;
