cmake_minimum_required(VERSION 3.25)
project(@NAME@ C)

find_package(rein REQUIRED HINTS "@PREFIX@")
rein_add_plugin(@NAME@ @NAME@.c TESTS tests.yaml)
