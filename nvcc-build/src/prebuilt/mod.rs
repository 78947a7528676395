//! A folder of the package that holds the results of a build, ready made.
