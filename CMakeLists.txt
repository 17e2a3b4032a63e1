cmake_minimum_required(VERSION 3.13)
project(warpmeter VERSION 0.1.0 LANGUAGES C)
