//! Whenever a prebuilt folder is used, a build from source gives the same code.
