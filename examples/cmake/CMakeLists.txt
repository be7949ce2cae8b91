cmake_minimum_required(VERSION 3.21)
project(classify LANGUAGES CXX)

find_package(nnc REQUIRED)

add_executable(classify classify.cpp)
target_compile_features(classify PRIVATE cxx_std_20)
target_link_libraries(classify PRIVATE stb)
nnc_add_model(classify prepare.onnx)
nnc_add_model(classify ../shapes/shapes.onnx)
