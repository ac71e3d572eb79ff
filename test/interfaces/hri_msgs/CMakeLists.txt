cmake_minimum_required(VERSION 3.20)
project(hri_msgs)
include(../messages.cmake)
