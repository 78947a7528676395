//! A prebuilt folder is written, used where it fits, and checked.
