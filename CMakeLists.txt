cmake_minimum_required(VERSION 3.22)
project(moetrack LANGUAGES CXX)
