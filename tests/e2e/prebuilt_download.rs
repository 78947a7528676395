//! The files of a prebuilt folder come from a server.
